"""Name each thread and task by how it came to be, which is the same in a replay.

Calls that are identical and made at the same time differ in nothing else.
"""

from __future__ import annotations

import sys
from _thread import _local, get_ident
from binascii import crc32
from functools import partial
from types import BuiltinFunctionType, CoroutineType, FunctionType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

from unspool.recorder.runs import OpenRun

OF_TASK = "_unspool_branch"  # Of a thread, too.


_NAMED = frozenset({FunctionType, MethodType, BuiltinFunctionType, CoroutineType})


class Branch:
    """Most tasks make no call, so a name is worked out only when it is asked for."""

    __slots__ = ("_name", "_origin", "_started", "run_id")

    def __init__(self, run_id: str, origin: tuple[Branch, str, int] | None) -> None:
        self.run_id, self._origin, self._name = run_id, origin, ""
        self._started: dict[str, int] = {}

    def child(self, work: str) -> Branch:
        """Each kind of `work` has its own count, as a library starts more when it connects."""
        number = self._started[work] = self._started.get(work, 0) + 1
        self.name()  # So that no branch keeps a long line of others alive.
        return Branch(self.run_id, (self, work, number))

    def name(self) -> str:
        if (origin := self._origin) is not None:
            path = f"{origin[0]._name} {origin[1]} {origin[2]}"
            self._name, self._origin = f"{crc32(path.encode(errors='replace')):08x}", None
        return self._name


class _OfThread(_local):
    """Of the task that a pool's worker is running."""

    branch: Branch | None = None


of_thread = _OfThread()
_roots: WeakKeyDictionary[OpenRun, Branch] = WeakKeyDictionary()


def _running(run: OpenRun) -> Branch | None:
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio._get_running_loop() if hasattr(asyncio, "current_task") else None
    found = getattr(asyncio.current_task(loop), OF_TASK, None) if loop else None
    if (found := found or of_thread.branch) is None and (threads := sys.modules.get("threading")):
        found = getattr(threads._active.get(get_ident()), OF_TASK, None)
    return found if found is not None and found.run_id == run.id else None


def branch_name(run: OpenRun) -> str:
    return found.name() if (found := _running(run)) else ""


def new_branch(run: OpenRun, work: Any) -> Branch:
    """For a function or a coroutine that is handed to another thread or task."""
    while isinstance(work, partial):
        work = work.func
    name = (work if type(work) in _NAMED else type(work)).__qualname__
    parent = _running(run) or _roots.get(run) or _roots.setdefault(run, Branch(run.id, None))
    return parent.child(name)
