"""An error as another tool wrote it down. What a framework raises on purpose is no failure."""

from __future__ import annotations

import re
from typing import Any

from unspool.model.foreign import ForeignNote, ForeignSpan
from unspool.providers.loose import dumped

_STATUS_OF = {
    **dict.fromkeys(
        ("GraphInterrupt", "NodeInterrupt", "ApprovalRequired", "CallDeferred"), "paused"
    ),
    **dict.fromkeys(("ParentCommand", "GraphBubbleUp"), "ok"),
    **dict.fromkeys(("CancelledError", "GeneratorExit", "AbortError"), "cancelled"),
    "KeyboardInterrupt": "interrupted",
}
_TRACEBACK = "Traceback (most recent call last)"
# `Type: message`, or `Type('message')` as Python's `repr` has it.
_TYPED = re.compile(r"((?:\w{1,80}\.){0,9}[A-Z]\w{0,80})(?:: (.*)|\((.*)\))", re.DOTALL)
_ERROR_NAME = re.compile(r"Error|Exception|Exceeded|Timeout")


def set_error(span: ForeignSpan, text: Any, type_: Any = None, traceback: Any = None) -> None:
    message, marker, frames = dumped(text or "").partition(_TRACEBACK)
    name, message = dumped(type_ or "").rpartition(".")[2], message.strip()
    if not message and frames.strip():
        message = frames.strip().splitlines()[-1]
    if typed := _TYPED.fullmatch(message):
        found = typed[1].rpartition(".")[2]
        if found == name or (not name and (found in _STATUS_OF or _ERROR_NAME.search(found))):
            name, message = found, typed[2] or _unquoted(typed[3] or "")
    if status := _STATUS_OF.get(name):
        span.status = status
        if status == "paused":
            data = {"reason": name, "payload": message or None}
            span.notes.append(ForeignNote("pause", span.ended or span.started, data))
        return
    span.error = {"type": name or "Error", "message": message}
    if traceback := traceback or marker + frames:
        span.error["traceback"] = dumped(traceback)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
