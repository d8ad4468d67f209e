"""Whether a request leaves the model no choice but to call one tool."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_CHOOSING = ("tool_choice", "toolChoice", "function_call", "toolConfig", "functionCallingConfig")
_ANY_TOOL = ("required", "any", "ANY")


def is_forced(body: Any, name: str, offered: int) -> bool:
    """A call that the request forces is a way to get a structured answer."""
    choices = list(_choices(body))
    return name in choices or (offered == 1 and any(word in choices for word in _ANY_TOOL))


def _choices(body: Any, chosen: bool = False) -> Iterator[Any]:
    """The words with which a request limits the model's choice of a tool."""
    if isinstance(body, dict):
        for key, value in body.items():
            if key in _CHOOSING or (chosen and key != "tools"):
                yield key
                yield from _choices(value, True)
    elif chosen:
        yield from body if isinstance(body, list) and len(body) == 1 else [body]
