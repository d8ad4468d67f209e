"""What Claude Code and Codex put into a request that is new in every run, and changes no answer."""

from __future__ import annotations

import re
from typing import Any

from unspool.providers.loose import obj, objects

# Their tools' results tell how long the tool took, and under which fresh id.
_MEASURED = re.compile(
    r"(?m)(^Chunk ID: |^Wall time:? |(?:^|<)duration_ms(?:: |>)|\"duration_seconds\":)[\da-f.]+"
    r"|\ba[\da-f]{16}\b"  # A sub-agent's id.
)
_CODEX_ITEM_FIELDS = ("id", "internal_chat_message_metadata_passthrough")


def steady(body: dict[str, Any]) -> dict[str, Any]:
    """The request as a replay compares it."""
    if "x-codex-installation-id" in obj(body.get("client_metadata")):
        items = [_without(item, *_CODEX_ITEM_FIELDS) for item in objects(body.get("input"))]
        return _without(body, "client_metadata") | {"input": _unmeasured(items)}
    if "session" in str(obj(body.get("metadata")).get("user_id")) and _is_claude_code(body):
        return _without(body, "metadata") | {"messages": _unmeasured(body.get("messages"))}
    return body


def _is_claude_code(body: dict[str, Any]) -> bool:
    openings = [str(part.get("text"))[:80] for part in objects(body.get("system"))[:2]]
    return any(re.search("cc_version=|Claude Code|Claude Agent SDK", text) for text in openings)


def _without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _unmeasured(value: Any) -> Any:
    if isinstance(value, list):
        return [_unmeasured(item) for item in value]
    if isinstance(value, dict):
        return {name: _unmeasured(item) for name, item in value.items()}
    return _MEASURED.sub(r"\1…", value) if isinstance(value, str) else value
