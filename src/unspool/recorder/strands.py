"""Name the calls that had to follow each other although several threads or tasks made them.

A branch lends its strand to a thread or task that it has started, and has it back only once it has
waited for that one. That two calls did not overlap plays no part, as it may be chance.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock, get_ident
from typing import Any

from unspool.recorder.branches import OF_TASK, Branch, current_task, running
from unspool.recorder.current import current
from unspool.recorder.spans import OpenSpan

_lock = RLock()
os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def branch_and_strand(span: OpenSpan) -> tuple[str, str]:
    """Of a call that begins now. The strand is empty where it is its branch's first."""
    branch = running(span.run, task := current_task())
    if span.below_a_tool:  # Threads and tasks are not told apart there, so it shares none.
        return branch.name, span.id
    if branch.origin is None and not branch.started:
        return branch.name, ""
    with _lock:
        strand = _take(branch)
        branch.earlier = branch.started.copy()
        _note_awaited(task)
    return branch.name, "" if strand == _first(branch) else strand


def _first(branch: Branch) -> str:
    return branch.name or "main"


def _take(branch: Branch) -> str:
    if not branch.strand:
        branch.strand = _first(branch)
        if branch.origin is not None:
            parent, work, number = branch.origin
            if not _has_it_back(parent) or number > parent.earlier.get(work, 0):
                branch.strand, parent.lent_to = _take(parent), branch
    elif not _has_it_back(branch):
        branch.strands += 1
        branch.strand = f"{_first(branch)}+{branch.strands}"
    branch.lent_to = None
    return branch.strand


def _has_it_back(branch: Branch) -> bool:
    child = branch.lent_to
    return child is None or (
        child.is_waited_for and child.strand == branch.strand and _has_it_back(child)
    )


def _hand_back(work: Any, waiter: Any) -> None:
    started = getattr(work, OF_TASK, None)
    child = waiter.lent_to if isinstance(waiter, Branch) else None
    if child is not None and (started is child or started is child.origin):
        child.is_waited_for, waiter.earlier = True, waiter.started.copy()


def _awaiting(future: Any) -> Any:
    """The task that waits for this alone, itself or through `wait_for`."""
    for callback, _ in getattr(future, "_callbacks", None) or ():
        if hasattr(task := getattr(callback, "__self__", None), OF_TASK):
            return task if getattr(task, "_fut_waiter", None) is future else None
        if getattr(getattr(callback, "func", None), "__name__", "") == "_release_waiter":
            return _awaiting(callback.args[0])
    return None


def _note_awaited(task: Any) -> None:
    """A task that awaits another can do nothing until that has ended."""
    while (waiter := _awaiting(task)) is not None:
        _hand_back(task, getattr(waiter, OF_TASK))
        task = waiter


def waited_for(work: Any) -> None:
    """The caller of the caller has seen a thread or a pool's future end."""
    started: Any = getattr(work, OF_TASK, None)
    origin = started.origin if isinstance(started, Branch) else started
    if origin is None or origin[0].lent_to is None:
        return
    task, caller = current_task(), sys._getframe(1).f_back
    if caller is not None and caller.f_code.co_name == "_copy_future_state":  # Of asyncio.
        task = _awaiting(caller.f_locals.get("dest")) or task
        waiter = getattr(task, OF_TASK, None)
    else:
        waiter = getattr(task, OF_TASK, None) if task else _of_this_thread()
    with _lock:
        _hand_back(work, waiter)
        _note_awaited(task)


def _of_this_thread() -> Branch | None:
    """None where others may share it: greenlets, and threads that began before the run."""
    if "gevent" in sys.modules or (here := current()) is None:
        return None
    branch = running(here.run, None)
    is_own = branch.name or get_ident() == sys.modules["threading"].main_thread().ident
    return branch if is_own else None
