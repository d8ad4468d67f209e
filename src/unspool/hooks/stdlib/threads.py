"""Carry the current span into threads and thread pools, and nothing else of the context."""

from __future__ import annotations

import sys
import threading
from typing import Any

from unspool.calls.callers import BY_PROGRAM
from unspool.hooks.hook import Custom, Setup
from unspool.hooks.stdlib import timeouts
from unspool.recorder.branches import OF_TASK, current_task, of_thread, origin_of
from unspool.recorder.current import Fallback, current, inside
from unspool.recorder.spans import OpenSpan
from unspool.recorder.strands import waited_for
from unspool.values.exceptions import drop_our_frames
from unspool.values.objects import is_program_file

_STARTED_IN = "_unspool_span"


def _starter() -> OpenSpan | None:
    # `current_thread()` would register a dummy for a thread that Python did not start.
    thread = threading._active.get(threading.get_ident())  # type: ignore[attr-defined]
    return getattr(thread, _STARTED_IN, None)


def _start(original: Any) -> Any:
    def start(self: threading.Thread, *args: Any, **kwargs: Any) -> Any:
        if (span := current()) is not None:
            vars(self)[_STARTED_IN] = span
            vars(self)[OF_TASK] = origin_of(vars(self).get("_target") or self, span, current_task())
            vars(self)[BY_PROGRAM] = is_program_file(sys._getframe(1).f_code.co_filename)
        return original(self, *args, **kwargs)

    return start


def _sends_its_tasks_away(pool: object) -> bool:
    """Python 3.14's `InterpreterPoolExecutor` pickles them, for an interpreter with no hooks."""
    module = sys.modules.get("concurrent.futures.interpreter")
    return isinstance(pool, getattr(module, "InterpreterPoolExecutor", ()))


def _submit(original: Any) -> Any:
    def submit(self: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _sends_its_tasks_away(self):
            return original(self, function, *args, **kwargs)
        span = current()
        origin = span and origin_of(function, span, current_task())

        def carried(*args: Any, **kwargs: Any) -> Any:
            setattr(of_thread, OF_TASK, origin)
            try:
                with inside(span):
                    return function(*args, **kwargs)
            except BaseException as error:
                drop_our_frames(error)
                raise

        # A worker outlives the task that caused it to start, so it must inherit nothing.
        with inside(None):
            future = original(self, carried, *args, **kwargs)
        future._unspool_branch = origin
        return future

    return submit


def _outcome(original: Any) -> Any:
    def outcome(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            drop_our_frames(error)
            raise
        finally:
            if self._state == "FINISHED":
                waited_for(self)
            del self  # As the original does, lest an exception keep its future alive.

    return outcome


THREADS = [
    Custom("threading:Thread.start", _start),
    Setup("threading:Thread", lambda _: setattr(Fallback, "thread", _starter)),
    *timeouts.THREADS,
]
POOLS = [
    Custom("concurrent.futures.thread:ThreadPoolExecutor.submit", _submit),
    Custom("concurrent.futures:Future.result", _outcome),
    Custom("concurrent.futures:Future.exception", _outcome),
]
