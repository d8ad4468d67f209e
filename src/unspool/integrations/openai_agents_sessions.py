"""The Agents SDK's conversation memory: reads are taped, and a replay writes to a copy."""

from __future__ import annotations

from typing import Any
from weakref import WeakSet

from unspool.integrations.patching import wrap
from unspool.integrations.storage import Method, outermost
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary

_watched: WeakSet[type] = WeakSet()


def install() -> None:
    from agents.memory import SessionABC, SQLiteSession

    wrap(SQLiteSession, "__init__", _in_memory)
    wrap_implementations(SessionABC, _WRAPPERS)


def watch_session(session: Any) -> None:
    """A session needs no base class, so one of the program's own is met only when it is used."""
    from agents.memory import SessionABC

    kind = type(session)
    if session is not None and SessionABC not in kind.__mro__ and kind not in _watched:
        _watched.add(kind)
        for name, make_wrapper in _WRAPPERS.items():
            if hasattr(kind, name):
                wrap(kind, name, make_wrapper)


def _in_memory(original: Any) -> Any:
    """Merely opening a database makes its file and tables."""

    def __init__(self: Any, session_id: str, db_path: Any = ":memory:", *a: Any, **kw: Any) -> None:
        original(self, session_id, ":memory:" if boundary.replaying() else db_path, *a, **kw)

    return __init__


def _key(session: Any) -> str | None:
    # Not the attribute itself, which may be a property that asks a server.
    return getattr(session, "__dict__", {}).get("session_id")


def _copies() -> dict[Any, list[Any]]:
    """Once a fork may differ from the recording, its memory has to follow the fork."""
    player = boundary.Active.player
    keeps = player is not None and player.plan.own_memory and boundary.replaying()
    return player.memory.setdefault("agents sessions", {}) if player and keeps else {}


def _method(action: Any) -> Any:
    return lambda original: outermost(original, lambda perform, *_, **__: perform(), action)


async def _get_items(perform: Method, session: Any, limit: int | None = None, **_: Any) -> Any:
    key, copies = _key(session), _copies()
    if key not in copies:
        items = await boundary.aread("session", {"id": key, "limit": limit}, perform)
        copies[key] = list(items)
        return items
    if limit is None:
        limit = getattr(getattr(session, "session_settings", None), "limit", None)
    return list(copies[key] if limit is None else copies[key][max(0, len(copies[key]) - limit) :])


async def _add_items(perform: Method, session: Any, items: Any, **_: Any) -> Any:
    _copies().get(_key(session), []).extend(items)
    return await boundary.awrite(perform)


async def _pop_item(perform: Method, session: Any, **_: Any) -> Any:
    if (items := _copies().get(_key(session))) is not None:
        return items.pop() if items else None
    key = {"id": _key(session)}
    return await boundary.aread("session pop", key, lambda: boundary.awrite(perform))


async def _clear_session(perform: Method, session: Any, **_: Any) -> Any:
    _copies()[_key(session)] = []
    return await boundary.awrite(perform)


async def _compact(perform: Method, *_: Any, **__: Any) -> Any:
    return await boundary.awrite(perform)


_WRAPPERS = {
    "get_items": _method(_get_items),
    "add_items": _method(_add_items),
    "pop_item": _method(_pop_item),
    "clear_session": _method(_clear_session),
    "run_compaction": _method(_compact),
}
