"""End a replay whose program waits for something that will never come.

A served tool sets no event and fills no queue, and a task may die of a mismatch unseen.
"""

from __future__ import annotations

import linecache
import os
import sys
import time
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable, Iterator
from traceback import walk_stack
from types import FrameType
from typing import Any

from unspool.model.mismatch import Mismatch
from unspool.model.text import one_line
from unspool.playback.ledger import Diverged, Ended
from unspool.playback.state import ReplayState
from unspool.recorder.faults import shielded
from unspool.values.objects import is_program_file

# A program may be idle for this long, and twice as long as its whole recording took.
PATIENCE_S = 15.0
_AFTER_A_MISMATCH_S = 5.0
_TICK_S = 0.25
_IDLE_SHARE = 0.02  # Of one processor.
_DEBUGGERS = ("bdb", "pydevd", "_pydevd_bundle")
_PLACES_SHOWN = 3


class Watchdog:
    """It watches the `thread` that runs the program, and calls `end` with what that waits for."""

    def __init__(self, state: ReplayState, thread: int, end: Callable[[Mismatch], None]) -> None:
        self._state, self._thread, self._end = state, thread, end
        self._running = allocate_lock()
        self._running.acquire()
        # Not `threading`: the program counts and joins the threads that it can see.
        start_new_thread(self._run, ())

    def stop(self) -> None:
        self._running.release()

    def _run(self) -> None:
        with shielded("watching a replay"):
            self._watch()

    def _watch(self) -> None:
        # It counts ticks, so that the time for which a process is suspended does not count.
        seen, quiet_s, worked = -1, 0.0, time.process_time()
        while not self._running.acquire(timeout=_TICK_S):
            size, quiet_s = self._progress(), quiet_s + _TICK_S
            if size == seen and quiet_s < self._patience(quiet_s):
                continue
            is_idle = time.process_time() - worked < _IDLE_SHARE * quiet_s
            frame = sys._current_frames().get(self._thread)
            if size == seen and is_idle and frame is not None and not _is_debugged(frame):
                return self._end(self._what_it_waits_for(frame, quiet_s))
            seen, quiet_s, worked = size, 0.0, time.process_time()

    def _progress(self) -> int:
        try:
            return os.stat(self._state.plan.ledger).st_size
        except OSError:  # The replay is being settled.
            return time.monotonic_ns()

    def _patience(self, quiet_s: float) -> float:
        usual = PATIENCE_S + 2 * self._state.plan.recorded_s
        if quiet_s < _AFTER_A_MISMATCH_S:
            return usual
        self._state.ledger.refresh()
        return 0.0 if self._state.ledger.has(Diverged, Ended) else usual

    def _what_it_waits_for(self, frame: FrameType, quiet_s: float) -> Mismatch:
        state = self._state
        places = dict.fromkeys(filter(None, map(_programs_line, _stacks(frame))))
        where = f"the program has waited {quiet_s:.0f}s for something that the tape does not hold"
        lines = [f"at {place}" for place in list(places)[:_PLACES_SHOWN]]
        if due := next((entry for entry in state.unused() if entry.required), None):
            lines.append(f"the recording goes on with {state.hints.named(due)}")
        hint = "if a tool sets that event or fills that queue, have it return the result instead"
        return Mismatch("stuck", where, hint, tuple(lines))


def _is_debugged(frame: FrameType) -> bool:
    modules = (str(each.f_globals.get("__name__")) for each, _ in walk_stack(frame))
    return any(module.partition(".")[0] in _DEBUGGERS for module in modules)


def _stacks(frame: FrameType) -> Iterator[list[FrameType]]:
    """Of each task of the thread's event loop, and then its own. Innermost frame first."""
    own = [each for each, _ in walk_stack(frame)]
    loops = (each.f_locals.get("self") for each in own if each.f_code.co_name == "run_forever")
    if (loop := next(loops, None)) is not None:
        for task in sorted(sys.modules["asyncio"].all_tasks(loop), key=_age):
            yield list(_awaiting(task.get_coro()))[::-1]
    yield own


def _age(task: Any) -> tuple[int, str]:
    return len(task.get_name()), task.get_name()


def _awaiting(coroutine: Any) -> Iterator[FrameType]:
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        yield frame
        coroutine = coroutine.cr_await


def _programs_line(stack: list[FrameType]) -> str | None:
    for frame in stack:
        if is_program_file(path := frame.f_code.co_filename):
            text = one_line(linecache.getline(path, frame.f_lineno).strip(), 80)
            return f"{os.path.basename(path)}:{frame.f_lineno}: {text}"
    return None
