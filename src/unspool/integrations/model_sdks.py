"""The OpenAI and Anthropic clients: their retries are one call, which ends with their own error."""

from __future__ import annotations

from typing import Any

from unspool.calls.http.attempts import one_call
from unspool.hooks.hook import Custom, Hook
from unspool.hooks.kinds import NoWait


def as_one_call(original: Any) -> Any:
    def request(*args: Any, **kwargs: Any) -> Any:
        with one_call():
            return original(*args, **kwargs)

    return request


def _async_request(original: Any) -> Any:
    async def request(*args: Any, **kwargs: Any) -> Any:
        with one_call():
            return await original(*args, **kwargs)

    return request


def _hooks(package: str) -> list[Hook]:
    module = f"{package}._base_client"
    return [
        Custom(f"{module}:SyncAPIClient.request", as_one_call),
        Custom(f"{module}:AsyncAPIClient.request", _async_request),
        NoWait(f"{module}:BaseClient._calculate_retry_timeout"),
    ]


OPENAI, ANTHROPIC = _hooks("openai"), _hooks("anthropic")
