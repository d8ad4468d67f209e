"""Notice when the program stops waiting for work that goes on in another thread or task."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import FrameType
from typing import Any

from unspool.hooks.hook import Custom
from unspool.model.keys import Info
from unspool.recorder.current import current
from unspool.recorder.expiries import Expiries, moments
from unspool.recorder.faults import shielded
from unspool.recorder.spans import in_tool
from unspool.recorder.strands import waited_for
from unspool.values.objects import is_program_file

# The packages through which a program waits.
_WAITING = {"unspool", "threading", "queue", "concurrent", "multiprocessing", "contextlib"}
_WAITING |= {"asyncio", "anyio", "async_timeout"}
# A function that sleeps is waiting for other work only if it then asks after that.
_ASKING = frozenset({"done", "cancel", "is_alive", "ready", "is_set", "empty", "get_nowait"})
# What a timer calls: for `sleep`, `wait` and `wait_for`; and for the timeouts of asyncio and anyio.
_ENDS_A_SLEEP, _ENDS_A_WAIT = "_set_result_unless_cancelled", "_release_waiter"
_CANCELLING = ("_on_timeout", "_timeout")
_TIMEOUTS = frozenset({"wait_for", "timeout", "timeout_at", "move_on_after", "fail_after"})
_NOTED_EVERY_S = 0.5


def _is_programs_wait(frames: Iterable[FrameType], sleeps: bool = False) -> bool:
    """Libraries have timers of their own, which run out all the time and decide nothing."""
    for frame in frames:
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if module.partition(".")[0] not in _WAITING:
            asks = not sleeps or not _ASKING.isdisjoint(code.co_names)
            return asks and is_program_file(code.co_filename) and _is_outside_tools()
        if module == "asyncio.events":  # What is further out only started the loop.
            return False
    return False


@lru_cache(maxsize=256)
def _may_wait(file: str, module: object) -> bool:
    return str(module).partition(".")[0] in _WAITING or is_program_file(file)


def _expire_if_programs_wait(caller: FrameType) -> None:
    if _is_programs_wait(_outwards(caller)):
        _expired()


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _frames_of(task: Any) -> list[FrameType]:
    """Innermost first. An async generator does not show what it awaits."""
    frames, step = [], task.get_coro() if hasattr(task, "get_coro") else None
    while frame := getattr(step, "cr_frame", None):
        frames.append(frame)
        step = getattr(step, "cr_await", None)
    return frames[::-1]


def _is_outside_tools() -> bool:
    return (here := current()) is not None and not in_tool(here)


def _expired() -> None:
    now = time.monotonic()
    is_news = now - Expiries.noted > _NOTED_EVERY_S
    Expiries.order, Expiries.clock = next(moments), now
    # A call in another process does not hear of this, so it goes into the run file.
    workers = getattr(sys.modules.get("multiprocessing.process"), "_children", None)
    if workers and is_news and (here := current()) is not None:
        Expiries.noted = now
        here.run.add_info({Info.EXPIRIES: [here.run.now()]})


def _expiring_on(answer: bool) -> Any:
    """For a method whose `answer` says that the work is not done."""

    def wrap(original: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if result is answer:
                caller = sys._getframe().f_back or sys._getframe()
                if _may_wait(caller.f_code.co_filename, caller.f_globals.get("__name__")):
                    _expire_if_programs_wait(caller)
            return result

        return method

    return wrap


def _join(original: Any) -> Any:
    def join(self: Any, timeout: float | None = None, *args: Any, **kwargs: Any) -> None:
        original(self, timeout, *args, **kwargs)
        if timeout is None or not self.is_alive():
            waited_for(self)

    return join


def _cancel(original: Any) -> Any:
    def cancel(self: Any, *args: Any, **kwargs: Any) -> Any:
        # A thread cannot be stopped, so its work goes on although nobody wants it.
        if not (cancelled := original(self, *args, **kwargs)) and self.running():
            _expired()
        return cancelled

    return cancel


def _timer_run(original: Any) -> Any:
    """Most timers are cancelled, and cost nothing here."""

    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        with shielded("looking at a timer"):
            if self._context.run(_ends_a_wait, self._callback, self._args):
                self._context.run(_expired)
        return original(self, *args, **kwargs)

    return run


def _ends_a_wait(callback: Any, args: Any) -> bool:
    name, owner = getattr(callback, "__name__", ""), getattr(callback, "__self__", None)
    if name in (_ENDS_A_SLEEP, _ENDS_A_WAIT):
        wakers = getattr(args[0], "_callbacks", None) or ()
        waiting = (_frames_of(getattr(wake, "__self__", None)) for wake, _ in wakers)
        return any(_is_programs_wait(frames, name == _ENDS_A_SLEEP) for frames in waiting)
    if name in _CANCELLING:
        task = getattr(owner, "_task", None) or getattr(owner, "_host_task", None)
        codes = (frame.f_code for frame in _frames_of(task))
        is_set = (code for code in codes if not _TIMEOUTS.isdisjoint(code.co_names))
        return any(is_program_file(code.co_filename) for code in is_set) and _is_outside_tools()
    code = getattr(callback, "__code__", None)  # As after the program's own `call_later`.
    return (code is None or is_program_file(code.co_filename)) and _is_outside_tools()


def _in_thread(original: Any) -> Any:
    async def run_sync(*args: Any, **kwargs: Any) -> Any:
        try:
            return await original(*args, **kwargs)
        except BaseException as error:
            if type(error).__name__ == "Cancelled":
                _expired()
            raise

    return run_sync


# Futures, events and queues all wait on a condition.
THREADS = [
    Custom("threading:Condition.wait", _expiring_on(False)),
    Custom("threading:Thread.is_alive", _expiring_on(True)),
    Custom("threading:Thread.join", _join),
]
FUTURES = [
    Custom("concurrent.futures:Future.done", _expiring_on(False)),
    Custom("concurrent.futures:Future.cancel", _cancel),
]
ASYNCIO = [Custom("asyncio.events:TimerHandle._run", _timer_run)]
TRIO = [Custom("trio.to_thread:run_sync", _in_thread)]
