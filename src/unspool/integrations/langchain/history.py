"""Tape what a program reads from a LangChain chat history, and keep a replay from writing to it.

A history whose `messages` is a property lives outside the process. One that holds a plain list
lives inside, and keeps working in a replay.
"""

from __future__ import annotations

import inspect
from pathlib import PurePath
from typing import Any

from unspool.adapter import Attr, Call, Read, Write, arguments, current
from unspool.adapter.storage import Own, fork_memory


def _lives_outside(cls: type) -> bool:
    return isinstance(inspect.getattr_static(cls, "messages", None), property)


def _key(history: Any) -> dict[str, Any]:
    session = getattr(history, "session_id", None)
    return {"class": type(history).__name__, "session": None if session is None else str(session)}


def _link(history: Any) -> None:
    """The session is the group of the chain that reads it."""
    above = here.upwards() if (here := current()) else ()
    span = next((s for s in above if s.kind == "workflow" and Attr.SUBGRAPH not in s.attrs), None)
    if span and Attr.GROUP not in span.attrs and (session := _key(history)["session"]):
        span.update(attrs={Attr.GROUP: session})


def _copy(history: Any) -> dict[str, list[Any]]:
    """A fork's own view. History objects are made anew for each call, so settings identify one."""
    if (copies := fork_memory("chat histories")) is None:
        return {}
    settings = [value for value in vars(history).values() if isinstance(value, str | PurePath)]
    return copies.setdefault((*_key(history).values(), *settings), {})  # type: ignore[no-any-return]


def _asked(c: Call) -> Any:
    _link(c.self)
    copy = _copy(c.self)
    return Own(lambda: list(copy["messages"])) if "messages" in copy else _key(c.self)


def _remember(c: Call, messages: Any) -> Any:
    _copy(c.self)["messages"] = list(messages)
    return messages


def _add(c: Call) -> None:
    if "messages" in (copy := _copy(c.self)):
        added, *_ = arguments(c).values()
        copy["messages"] += added if isinstance(added, list | tuple) else [added]


_BASE = "langchain_core.chat_history:BaseChatMessageHistory"

HOOKS = [
    Read(
        f"{_BASE}.messages?,get_messages?,aget_messages+",
        "chat history",
        _asked,
        _remember,
        only=_lives_outside,
    ),
    Write(f"{_BASE}.add_message,add_messages,aadd_messages+", _add, only=_lives_outside),
    Write(
        f"{_BASE}.clear,aclear+", lambda c: _copy(c.self).update(messages=[]), only=_lives_outside
    ),
]
