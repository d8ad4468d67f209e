"""Tape what a program reads from a LangChain chat history, and keep a replay from writing to it.

A history whose `messages` is a property lives outside the process. One that holds a plain list
lives inside, and keeps working in a replay.
"""

from __future__ import annotations

import inspect
from typing import Any

from langchain_core.chat_history import BaseChatMessageHistory

from unspool.integrations.storage import skipped_write, taped_read
from unspool.integrations.subclasses import wrap_implementations

WRITES = ("add_message", "add_messages", "aadd_messages", "clear", "aclear")


def install() -> None:
    read = taped_read("chat history", _key)
    wrappers = dict.fromkeys(("messages", "get_messages", "aget_messages"), read)
    wrappers |= dict.fromkeys(WRITES, skipped_write)
    wrap_implementations(BaseChatMessageHistory, wrappers, only=_lives_outside)


def _lives_outside(cls: type) -> bool:
    return isinstance(inspect.getattr_static(cls, "messages", None), property)


def _key(history: Any, /, *_: Any, **__: Any) -> dict[str, Any]:
    session = getattr(history, "session_id", None)
    return {"class": type(history).__name__, "session": None if session is None else str(session)}
