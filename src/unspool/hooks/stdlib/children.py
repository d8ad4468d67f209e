"""Note the other programs that really start, since Python's hooks cannot see into them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from unspool.calls.callers import expected, is_importing
from unspool.calls.http import unseen
from unspool.calls.outside import Active, replaying
from unspool.hooks.hook import Custom
from unspool.model.commands import is_python, program_of
from unspool.model.text import one_line
from unspool.recorder.faults import shielded
from unspool.settings import JOIN_VARIABLE
from unspool.this_process import State

# These only ask about the machine, as for the user agent of a model's client.
_ASKING = {"platform", "ctypes.util", "uuid", "distro.distro", "_osx_support", "sysconfig"}
_PASSING_ON = (
    "subprocess",
    "os",
    "asyncio.",
    "unspool.hooks.",
    "unspool.calls.wrap",
)
_NO_SPAN = "it is not started through `subprocess`"
# True while a child starts that is accounted for. `Popen` may start one with `os.posix_spawn`.
_accounted_for: ContextVar[bool] = ContextVar("unspool_known_child", default=False)


@contextmanager
def part_of_the_run() -> Iterator[None]:
    """A child that starts in this block is no command of the program's."""
    token = _accounted_for.set(True)
    try:
        yield
    finally:
        _accounted_for.reset(token)


def is_the_programs(frame: FrameType | None) -> bool:
    """False for a child of unspool's, of an MCP session, or of a library's own affairs."""
    while frame is not None and _passes_on(str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    module = str(frame.f_globals.get("__name__")) if frame else ""
    is_others = module in _ASKING or module.startswith("unspool.") or is_importing()
    return not (is_others or _accounted_for.get() or expected.get())


def _passes_on(module: str) -> bool:
    is_service = module.startswith(("unspool.hooks.services", "unspool.hooks.declared"))
    return (module in _PASSING_ON or module.startswith(_PASSING_ON[2:])) and not is_service


@contextmanager
def starting(
    child: Any, options: dict[str, Any], why: str | None, *, may_print: bool
) -> Iterator[None]:
    """Around `Popen.__init__`. `why` a command's span was not served is None if it has none."""
    with part_of_the_run():
        yield
    _note(options["args"], child.pid, may_print, why, options.get("env"))


def note_own() -> None:
    """`multiprocessing` starts a process, in which the hooks are at work."""
    if Active.player:
        Active.player.guard.has_children = True


def _note(command: Any, pid: int, may_print: bool, why: str | None, env: Any = None) -> None:
    """`command` is a list of words, or a line for the shell."""
    note_own()
    with shielded("noting a child process"):
        name = program_of(command)
        joins_the_run = is_python(name) and JOIN_VARIABLE in (os.environ if env is None else env)
        if not joins_the_run:
            unseen.note_program(name, command)
        pid = pid if is_python(name) and isinstance(command, list | tuple) else 0
        if Active.player and replaying():
            Active.player.note_child(command, name, pid, may_print, why)


def _start(original: Any) -> Any:
    def start(*args: Any, **kwargs: Any) -> Any:
        if args and not _accounted_for.get():
            _starts_unseen(args[1] if len(args) > 1 and args[1] else [args[0]])
        return original(*args, **kwargs)

    return start


def _through_uvloop(original: Any) -> Any:
    async def start(self: Any, protocol_factory: Any, *args: Any, **kwargs: Any) -> Any:
        if args and not _accounted_for.get():
            _starts_unseen(args[0] if original.__name__ == "subprocess_shell" else args)
        return await original(self, protocol_factory, *args, **kwargs)

    return start


def _starts_unseen(command: Any) -> None:
    if Active.player and replaying():
        name = program_of(command)
        Active.player.check_new_call(f"the command {one_line(name)}", name)
    _note(command, 0, "stdout" not in State.piped, _NO_SPAN)


HOOKS = [Custom("os:posix_spawn?,posix_spawnp?,execv,execve", _start)]
UVLOOP = [Custom("uvloop:Loop.subprocess_exec,subprocess_shell", _through_uvloop)]
