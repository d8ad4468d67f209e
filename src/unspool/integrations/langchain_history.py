"""Tape what a program reads from a LangChain chat history, and keep a replay from writing to it.

A history whose `messages` is a property lives outside the process. One that holds a plain list
lives inside, and keeps working in a replay.
"""

from __future__ import annotations

import inspect
from functools import partial
from pathlib import PurePath
from typing import Any

from langchain_core.chat_history import BaseChatMessageHistory

from unspool.integrations.storage import Method, fork_memory, outermost
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.current import current

READS = ("messages", "get_messages", "aget_messages")
WRITES = ("add_message", "add_messages", "aadd_messages", "clear", "aclear")


def install() -> None:
    wrappers = dict.fromkeys(READS, partial(outermost, plain=_read, awaited=_read_async))
    wrappers |= dict.fromkeys(WRITES, partial(outermost, plain=_write, awaited=_write_async))
    wrap_implementations(BaseChatMessageHistory, wrappers, only=_lives_outside)


def _lives_outside(cls: type) -> bool:
    return isinstance(inspect.getattr_static(cls, "messages", None), property)


def _key(history: Any) -> dict[str, Any]:
    session = getattr(history, "session_id", None)
    return {"class": type(history).__name__, "session": None if session is None else str(session)}


def _link(history: Any) -> None:
    """The session is the group of the chain that reads it."""
    span = current()
    while span is not None and span.kind != "workflow":
        span = span.parent
    if span and "group" not in span.attrs and (session := _key(history)["session"]):
        span.update(attrs={"group": session})


def _copy(history: Any) -> dict[str, list[Any]]:
    """A fork's own view. History objects are made anew for each call, so settings identify one."""
    if (copies := fork_memory("chat histories")) is None:
        return {}
    settings = [value for value in vars(history).values() if isinstance(value, str | PurePath)]
    return copies.setdefault((*_key(history).values(), *settings), {})  # type: ignore[no-any-return]


def _read(perform: Method, history: Any) -> Any:
    _link(history)
    if "messages" in (copy := _copy(history)):
        return list(copy["messages"])
    messages = boundary.read("chat history", _key(history), perform)
    copy["messages"] = list(messages)
    return messages


async def _read_async(perform: Method, history: Any) -> Any:
    _link(history)
    if "messages" in (copy := _copy(history)):
        return list(copy["messages"])
    messages = await boundary.aread("chat history", _key(history), perform)
    copy["messages"] = list(messages)
    return messages


def _change_copy(history: Any, given: list[Any]) -> None:
    if not given:
        _copy(history)["messages"] = []
    elif "messages" in (copy := _copy(history)):
        copy["messages"] += given[0] if isinstance(given[0], list | tuple) else given[:1]


def _write(perform: Method, history: Any, /, *args: Any, **kwargs: Any) -> Any:
    _change_copy(history, [*args, *kwargs.values()])
    return boundary.write(perform)


async def _write_async(perform: Method, history: Any, /, *args: Any, **kwargs: Any) -> Any:
    _change_copy(history, [*args, *kwargs.values()])
    return await boundary.awrite(perform)
