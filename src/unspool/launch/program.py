"""Run a command so that it cannot tell: the same streams, signals and exit status."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from unspool.launch import leftovers
from unspool.model.errors import UnspoolError

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_FROM_THE_TERMINAL = ("SIGINT", "SIGQUIT")
_PR_SET_PDEATHSIG = 1


def run_child(
    command: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: str | None = None,
    streams: Mapping[str, Any] | None = None,
    within: Callable[[Callable[[], Any]], Any] | None = None,
    enter: Callable[[], object] | None = None,
    meanwhile: Callable[[], object] | None = None,
    wait: Callable[[subprocess.Popen[Any]], int] | None = None,
) -> int:
    """Gives the exit status, or minus the number of the signal that ended it.

    `within` is given the function that starts it, to call where it sees fit, and the child calls
    `enter` before its program. With `wait`, which watches over it, it leads a session of its own,
    is out of the terminal's reach, and leaves no process behind.
    """
    early: list[int] = []
    child: subprocess.Popen[Any] | None = None

    def pass_on(number: int, frame: object) -> None:
        if callable(outer := before.get(number)) and outer is not signal.default_int_handler:
            outer(number, None)
        if child is None:
            early.append(number)
        elif not (signal.Signals(number).name in _FROM_THE_TERMINAL and _in_foreground()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON]
    before = {number: signal.getsignal(number) for number in numbers}
    mark = leftovers.new_mark() if wait else {}
    start = partial(
        subprocess.Popen,
        command,
        env={**env, **mark},
        cwd=cwd,
        close_fds=False,
        start_new_session=wait is not None,
        preexec_fn=partial(_first, enter, _tie()),  # They make system calls, and take no lock.
        **streams or {},
    )
    with on_signals(numbers, pass_on):
        try:
            child = within(start) if within else start()
        except OSError as error:
            raise UnspoolError(f"cannot start {command[0]}: {error.strerror}") from None
        except subprocess.SubprocessError:
            raise UnspoolError(f"cannot start {command[0]} in the scratch world") from None
        for number in early:
            child.send_signal(number)
        if meanwhile:
            meanwhile()
        if wait is None:
            return child.wait()
        with leftovers.ended_afterwards(child.pid, mark):
            return wait(child)


@contextmanager
def on_signals(numbers: Iterable[int], handler: Callable[[int, Any], object]) -> Iterator[None]:
    """One that is ignored, as under nohup, stays ignored, for a child too."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [n for n in numbers if is_main and signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def ended_by_signals() -> AbstractContextManager[None]:
    """CI cancels a job with SIGTERM, which then does what Ctrl-C does."""
    return on_signals((signal.SIGTERM, signal.SIGHUP), signal.default_int_handler)


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    """Gives those that have asked us to stop. `run_child` passes them on as well."""
    noted: list[int] = []
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with on_signals(stopping, lambda number, _: noted.append(number)):
        yield noted


def _first(*steps: Callable[[], object] | None) -> None:
    for step in filter(None, steps):
        step()


def _in_foreground() -> bool:
    """Then the terminal sends Ctrl-C to the child itself."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _tie() -> Callable[[], object] | None:
    """`kill -9` of this process must end the program, as it would without unspool."""
    if sys.platform != "linux":
        return None
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def ending_of(code: int) -> tuple[str, dict[str, Any]]:
    """The run's status, and the `data` of its `exit` line."""
    if code >= 0:
        return "failed" if code else "ok", {"code": code}
    known = -code in signal.Signals.__members__.values()
    return "interrupted", {"signal": signal.Signals(-code).name if known else str(-code)}


def exit_like(code: int) -> NoReturn:
    """At once: Python's own shutdown would take longer than the rest of our work."""
    atexit._run_exitfuncs()  # The `push` setting sends the end of the run from one.
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    if code < 0:
        with suppress(OSError, ValueError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)
