"""The OpenAI and Anthropic clients: their retries are one call, which ends with their own error."""

from __future__ import annotations

from unspool.adapter import NoWait
from unspool.adapter.clients import OneCall


def _hooks(package: str) -> list[OneCall | NoWait]:
    module = f"{package}._base_client"
    return [
        OneCall([f"{module}:SyncAPIClient.request", f"{module}:AsyncAPIClient.request"]),
        NoWait(f"{module}:BaseClient._calculate_retry_timeout"),
    ]


OPENAI, ANTHROPIC = _hooks("openai"), _hooks("anthropic")
