"""Model wire formats: bodies and streams in, messages and usage out."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unspool.providers.wire import Wire

_MODULES = {
    "openai.responses": "openai_responses",
    "openai.chat": "openai_chat",
    "anthropic.messages": "anthropic",
    "openai.embeddings": "openai_embeddings",
    "gemini": "gemini",
}


def wire_for(path: str) -> Wire | None:
    """The API that a POST to this URL path calls, if it is a model API."""
    path = path.partition("?")[0].rstrip("/")
    return next((wire for wire in map(_load, _MODULES) if wire.handles(path)), None)


def wire_named(name: str) -> Wire | None:
    return _load(name) if isinstance(name, str) and name in _MODULES else None


@cache
def _load(name: str) -> Wire:
    wire: Wire = import_module(f"unspool.providers.{_MODULES[name]}").WIRE
    return wire
