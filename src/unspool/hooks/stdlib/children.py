"""Note the other programs that this one starts, since Python's hooks cannot see into them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from unspool.hooks.hook import Custom
from unspool.hooks.http import unseen
from unspool.playback.boundary import Active, replaying
from unspool.recorder.faults import shielded
from unspool.recorder.state import State
from unspool.settings import JOIN_VARIABLE

_PYTHON = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?", re.IGNORECASE)
# `Popen` may start its child with `os.posix_spawn`.
_in_popen: ContextVar[bool] = ContextVar("unspool_in_popen", default=False)


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


@contextmanager
def starting(child: Any, env: Any, *, may_print: bool) -> Iterator[None]:
    """Around `Popen.__init__`."""
    token = _in_popen.set(True)
    try:
        yield
    finally:
        _in_popen.reset(token)
    _note(child.args, child.pid, may_print, env)


def note_own() -> None:
    """`multiprocessing` starts a process, in which the hooks are at work."""
    if Active.player:
        Active.player.guard.has_children = True


def _note(command: Any, pid: int, may_print: bool, env: Any = None) -> None:
    """`command` is a list of words, or a line for the shell."""
    note_own()
    with shielded("noting a child process"):
        is_line = isinstance(command, str | bytes | os.PathLike)
        words = os.fsdecode(command).split() if is_line else [os.fsdecode(next(iter(command)))]
        # Arguments and variables may hold secrets.
        name = os.path.basename(next((word for word in words if "=" not in word), "sh"))
        joins_the_run = is_python(name) and JOIN_VARIABLE in (os.environ if env is None else env)
        if not joins_the_run:
            unseen.note_program(name)
        pid = pid if is_python(name) and not is_line else 0
        if Active.player and replaying():
            from unspool.playback.ledger import ChildStarted

            Active.player.ledger.add_once(ChildStarted(name, pid, may_print))


def _start(original: Any) -> Any:
    def start(*args: Any, **kwargs: Any) -> Any:
        if args and not _in_popen.get():
            _note(args[0], 0, "stdout" not in State.piped)
        return original(*args, **kwargs)

    return start


HOOKS = [Custom("os:system,posix_spawn?,posix_spawnp?,execv,execve", _start)]
