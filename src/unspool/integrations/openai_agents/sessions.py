"""The Agents SDK's conversation memory: reads are taped, and a replay writes to a copy."""

from __future__ import annotations

from functools import partial
from typing import Any
from weakref import WeakSet

from unspool.adapter import Call, Read, Watch, Write, arguments, given, replaying
from unspool.adapter.spans import request_run
from unspool.adapter.storage import Own, fork_memory, recorded_id

_watched: WeakSet[type] = WeakSet()


def watch_session(session: Any) -> None:
    """A session needs no base class, so one of the program's own is met only when it is used."""
    from agents.memory import SessionABC

    kind = type(session)
    if (id := getattr(session, "__dict__", {}).get("session_id")) and (run := request_run()):
        run.set(group=id)
    if SessionABC not in kind.__mro__ and kind not in _watched:
        _watched.add(kind)
        for hook in _METHODS:
            hook.attach_to(kind)


def _in_memory(c: Call) -> None:
    """Merely opening a database makes its file and tables."""
    if replaying():
        c.db_path = ":memory:"


def _id(c: Call) -> str | None:
    # Not the attribute itself, which may be a property that asks a server.
    return recorded_id("session", getattr(c.self, "__dict__", {}).get("session_id"))


def _copies() -> dict[Any, list[Any]]:
    """Once a fork may differ from the recording, its memory has to follow the fork."""
    copies = fork_memory("agents sessions")
    return {} if copies is None else copies


def _asked(c: Call) -> Any:
    limit = given(c, "limit")
    if branch := given(c, "branch_id"):
        return {"id": _id(c), "limit": limit, "branch": branch}
    if (items := _copies().get(_id(c))) is None:
        return {"id": _id(c), "limit": limit}
    if limit is None:
        limit = getattr(getattr(c.self, "session_settings", None), "limit", None)
    return Own(lambda: list(items if limit is None else items[max(0, len(items) - limit) :]))


def _remember(c: Call, items: Any) -> Any:
    if not given(c, "branch_id"):
        _copies()[_id(c)] = list(items)
    return items


def _popped(c: Call) -> Any:
    if (items := _copies().get(_id(c))) is None:
        return {"id": _id(c)}
    return Own(lambda: items.pop() if items else None)


def _question(method: str, c: Call) -> Any:
    return {"id": _id(c), "method": method, **arguments(c)}


def _on_branch(c: Call, created: Any) -> Any:
    """The session keeps the name of its branch, and a fork's copy is of the one before."""
    if replaying():
        c.self._branch_state = (created or given(c, "branch_id") or "main", 0)
        _copies().pop(_id(c), None)
    return created


def _advanced(methods: str, *then: Any, writes: bool = False) -> list[Read]:
    return [
        Read(f"{_ADVANCED}.{name}?", "session", partial(_question, name), *then, writes=writes)
        for name in methods.split()
    ]


_ADVANCED = "agents.extensions.memory.advanced_sqlite_session:AdvancedSQLiteSession"
ADVANCED = [
    *_advanced("list_branches get_conversation_turns find_turns_by_content"),
    *_advanced("get_conversation_by_turns get_tool_usage get_session_usage get_turn_usage"),
    *_advanced("create_branch_from_turn create_branch_from_content", _on_branch, writes=True),
    *_advanced("switch_to_branch", _on_branch, writes=True),
    *_advanced("delete_branch", writes=True),
    Write(f"{_ADVANCED}.store_run_usage?"),
]
_SESSION = "agents.memory:SessionABC"
_METHODS = [
    Read(f"{_SESSION}.get_items+", "session", _asked, _remember),
    Read(f"{_SESSION}.pop_item+", "session pop", _popped, writes=True),
    Write(f"{_SESSION}.add_items+", lambda c: _copies().get(_id(c), []).extend(c.items)),
    Write(f"{_SESSION}.clear_session+", lambda c: _copies().update({_id(c): []})),
    Write(f"{_SESSION}.run_compaction?+"),
]
HOOKS = [Watch("agents.memory:SQLiteSession.__init__", _in_memory, required=True), *_METHODS]
