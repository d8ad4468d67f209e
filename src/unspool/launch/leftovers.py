"""End all that a program has started. A small process does it, and so also after `kill -9` of ours.

That process runs this file as a script, with nothing but the standard library.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_VARIABLE = "_UNSPOOL_PROGRAM"
_MOST_ROUNDS = 20


def new_mark() -> dict[str, str]:
    """For the program's environment. It gives away a process that has left the program's group."""
    return {_VARIABLE: os.urandom(6).hex()}


@contextmanager
def ended_afterwards(group: int, mark: dict[str, str]) -> Iterator[None]:
    import subprocess

    command = [sys.executable, "-I", "-S", __file__, str(group), f"{_VARIABLE}={mark[_VARIABLE]}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ):
        yield


def _marked(mark: bytes) -> Iterator[int]:
    """Only Linux says what other processes have in their environment."""
    for name in filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
            if mark in file.read().split(b"\0"):
                yield int(name)


def _end_all(group: int, mark: bytes) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    for _ in range(_MOST_ROUNDS):  # One may start another in the meantime.
        if not (found := list(_marked(mark))):
            break
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()  # Until the launcher closes the pipe, or is gone.
    _end_all(int(sys.argv[1]), sys.argv[2].encode())
