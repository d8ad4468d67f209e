"""Name each thread and task by how it came to be, which is the same in a replay.

Calls that are identical and made at the same time differ in nothing else.
"""

from __future__ import annotations

import sys
from _thread import _local, get_ident
from binascii import crc32
from collections.abc import Mapping
from functools import partial
from types import BuiltinFunctionType, CoroutineType, FunctionType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import OpenSpan

OF_TASK = "_unspool_branch"  # Of a thread and of a pool's future, too.
_MAX_DEPTH = 16  # Tasks that each start the next must not all be kept.


_NAMED = frozenset({FunctionType, MethodType, BuiltinFunctionType, CoroutineType})


class Branch:
    """Most tasks make no call, so one is made from an `Origin` only when it is asked for."""

    origin: Origin | None = None
    depth = 0
    # The rest is for `strands`, and is set only by calls.
    strand = ""
    strands = 0
    lent_to: Branch | None = None
    is_waited_for = False
    earlier: Mapping[str, int] = {}  # What it had started by the last call of its strand.

    def __init__(self, run_id: str, name: str) -> None:
        self.run_id, self.name = run_id, name
        # Each kind of work has its own count, as a library starts more when it connects.
        self.started: dict[str, int] = {}


# The branch that started a thread or task, the name of its work, and its number among such.
Origin = tuple[Branch, str, int]


class _OfThread(_local):
    """Of the task that a pool's worker is running."""

    _unspool_branch: Branch | Origin | None = None


of_thread = _OfThread()
_roots: WeakKeyDictionary[OpenRun, Branch] = WeakKeyDictionary()


def running(run: OpenRun, task: Any) -> Branch:
    holder, found = task, getattr(task, OF_TASK, None)
    if found is None and (found := getattr(holder := of_thread, OF_TASK)) is None:
        threads = sys.modules.get("threading")
        found = getattr(holder := threads and threads._active.get(get_ident()), OF_TASK, None)
    if type(found) is tuple:
        parent, work, number = found
        path = f"{parent.name} {work} {number}".encode(errors="replace")
        origin, found = found, Branch(parent.run_id, f"{crc32(path):08x}")
        if parent.depth < _MAX_DEPTH:
            found.origin, found.depth = origin, parent.depth + 1
        setattr(holder, OF_TASK, found)
    if isinstance(found, Branch) and found.run_id == run.id:
        return found
    return _roots.get(run) or _roots.setdefault(run, Branch(run.id, ""))


def current_task() -> Any:
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio._get_running_loop() if hasattr(asyncio, "current_task") else None
    return asyncio.current_task(loop) if loop else None


def on_a_branch_of_its_own(run: OpenRun, path: str) -> None:
    """For the next call of this thread, where nothing is known of what had to come before it."""
    of_thread._unspool_branch = Branch(run.id, f"{crc32(path.encode(errors='replace')):08x}")


def branch_name(run: OpenRun) -> str:
    return running(run, current_task()).name


def origin_of(work: Any, here: OpenSpan, task: Any) -> Origin | None:
    """For a function or a coroutine that `task`, or else this thread, hands to another one.

    A replay starts none of a tool's threads and tasks, so those do not count.
    """
    if here.taped or here.below_a_tool:
        return None
    parent = getattr(task, OF_TASK, None)
    if type(parent) is not Branch or parent.run_id != here.run.id:
        parent = running(here.run, task)
    if type(work) not in _NAMED:
        while isinstance(work, partial):
            work = work.func
        work = work if type(work) in _NAMED else type(work)
    name, started = work.__qualname__, parent.started
    number = started[name] = started.get(name, 0) + 1
    return parent, name, number
