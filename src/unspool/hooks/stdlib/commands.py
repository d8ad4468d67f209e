"""Commands in `subprocess`, `os.system` and asyncio: each is a span, which a replay serves."""

from __future__ import annotations

import atexit
import os
import sys
import weakref
from types import FrameType
from typing import Any

from unspool.calls.callers import calling_line
from unspool.calls.commands import Command, write_all_the_rest
from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import children, files, processes
from unspool.model.keys import Attr
from unspool.recorder import runs
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.values.exceptions import drop_our_frames

_COMMAND = "_unspool_command"
_ARGUMENTS = (
    *("args", "bufsize", "executable", "stdin", "stdout", "stderr", "preexec_fn", "close_fds"),
    *("shell", "cwd", "env", "universal_newlines", "startupinfo", "creationflags"),
    *("restore_signals", "start_new_session", "pass_fds"),
)
_WAITING = {("subprocess", "run"), ("subprocess", "call"), (__name__, "_run_in_shell")}


def _place_of(frame: FrameType) -> tuple[str, str]:
    return str(frame.f_globals.get("__name__")), frame.f_code.co_name


def _begin(options: dict[str, Any], caller: FrameType) -> Command | None:
    if (parent := current()) is None or not children.is_the_programs(caller):
        return None
    waits = _place_of(caller) in _WAITING
    input = caller.f_locals.get("input") if waits else None
    in_background = calling_line() is None
    return Command.begin(parent, options, waits=waits, input=input, in_background=in_background)


def _popen(original: Any) -> Any:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        options = dict(zip(_ARGUMENTS, args, strict=False)) | kwargs
        command, caller = None, sys._getframe(1)
        try:
            if "args" not in options or len(options) < len(args) + len(kwargs):
                return original(self, *args, **kwargs)  # type: ignore[no-any-return]
            if hasattr(options["args"], "__next__"):
                options["args"] = list(options["args"])
            given = dict(options)
            with shielded("recording a command"):
                command = _begin(options, caller)
            if command is not None:
                command.prepare()
            with inside(command.span if command else current()):
                _start(self, original, options, given, command)
        except BaseException as error:
            if command is not None:
                command.failed_to_start(error)
            drop_our_frames(error)
            raise
        self.args = given["args"]
        if command is not None:
            with shielded("recording a command"):
                vars(self)[_COMMAND] = command
                command.started(self, taps=_place_of(caller)[0] != "asyncio.unix_events")
                weakref.finalize(self, command.write_the_rest)

    return __init__


def _start(
    child: Any,
    original: Any,
    options: dict[str, Any],
    given: dict[str, Any],
    command: Command | None,
) -> None:
    if command is not None and command.is_served:
        with children.part_of_the_run():
            return original(child, **options)  # type: ignore[no-any-return]
    piped = processes.pass_the_run(options, given, hides_output=bool(command and command.is_secret))
    if options.get("cwd") is not None:
        options["cwd"] = files.folder_for_child(options["cwd"])
    why = command.span.attrs.get(Attr.RAN_AGAIN) if command else None
    with children.starting(child, options, why, may_print="stdout" not in piped):
        original(child, **options)


def _waiting(original: Any) -> Any:
    def wait(self: Any, *args: Any, **kwargs: Any) -> Any:
        command: Command | None = vars(self).get(_COMMAND)
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            if command is not None and type(error).__name__ == "TimeoutExpired":
                command.timed_out()
            drop_our_frames(error)
            raise
        finally:
            if command is not None and self.returncode is not None:
                command.ended(self.returncode)

    return wait


def _collected(original: Any) -> Any:
    """The collector of garbage gets here too, so this only takes note."""

    def handle(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if command := vars(self).get(_COMMAND):
            command.status = self.returncode

    return handle


def _communicate(original: Any) -> Any:
    """With more than one pipe, or a timeout, it reads and writes past their taps."""

    def communicate(self: Any, *args: Any, **kwargs: Any) -> Any:
        command: Command | None = vars(self).get(_COMMAND)
        try:
            if command is not None:
                command.in_communicate = True
            return original(self, *args, **kwargs)
        except BaseException as error:
            drop_our_frames(error)
            raise
        finally:
            if command is not None:
                with shielded("recording a command"):
                    _hear_what_went_past(self, command)
                command.in_communicate = False

    return _waiting(communicate)


def _hear_what_went_past(child: Any, command: Command) -> None:
    if not child._communication_started:
        return
    if (pieces := getattr(child, "_fileobj2output", None)) is None:
        return command.cannot_be_served("its output was not kept")
    heard = vars(child).setdefault(f"{_COMMAND}_heard", {})
    if child._input and not heard:
        command.heard("stdin", bytes(child._input))
    heard.setdefault("stdin", 1)
    for name in ("stdout", "stderr"):
        for piece in pieces.get(getattr(child, name), ())[heard.get(name, 0) :]:
            heard[name] = heard.get(name, 0) + 1
            command.heard(name, piece)


def _signalling(original: Any) -> Any:
    def send_signal(self: Any, *args: Any, **kwargs: Any) -> Any:
        child = getattr(self, "_proc", self)  # An event loop's transport has one.
        result = original(self, *args, **kwargs)
        if command := getattr(child, _COMMAND, None):
            command.signalled()
        return result

    return send_signal


def _system(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The C library's `system` has no way to give the shell a pipe, or another environment."""
    command = files.Use(original, args, kwargs).argument(0, "command")
    if current() is None or not isinstance(command, str | bytes | os.PathLike):
        return original(*args, **kwargs)
    sys.audit("os.system", os.fsencode(command))
    return _run_in_shell(os.fspath(command))


def _run_in_shell(line: str | bytes) -> int:
    import signal
    import subprocess
    import threading

    name = "sh" if {"/bin", "/usr/bin"} & set(os.get_exec_path()) else None  # In its messages.
    child = subprocess.Popen(line, 0, name, shell=True, close_fds=False, restore_signals=False)
    # As `system` does, it leaves the terminal's signals to the child.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGQUIT) if signal.getsignal(n) is not None]
    before = {number: signal.signal(number, signal.SIG_IGN) for number in numbers if is_main}
    try:
        code = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return code << 8 if code >= 0 else -code


def _in_the_loop(tell: Any) -> Any:
    def wrap(original: Any) -> Any:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            if command := getattr(self._proc, _COMMAND, None):
                with shielded("recording a command"):
                    tell(command, self._proc, *args)
            return original(self, *args, **kwargs)

        return method

    return wrap


def _connected(original: Any) -> Any:
    def __init__(self: Any, transport: Any, number: int, *args: Any, **kwargs: Any) -> None:
        original(self, transport, number, *args, **kwargs)
        child = transport._proc
        if number == 0 and child.stdin and (command := getattr(child, _COMMAND, None)):
            vars(child.stdin)[_COMMAND] = command

    return __init__


def _written(original: Any) -> Any:
    def write(self: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, data, *args, **kwargs)
        if command := getattr(self._pipe, _COMMAND, None):
            command.heard("stdin", bytes(data))
        return result

    return write


_STREAMS = ("stdin", "stdout", "stderr")
_TRANSPORT = "asyncio.base_subprocess:BaseSubprocessTransport"

OS = [files.OnBuiltin("os:system", _system), *children.HOOKS]
SUBPROCESS = [
    Custom("subprocess:Popen.__init__", _popen),
    Custom("subprocess:Popen.wait,poll", _waiting),
    Custom("subprocess:Popen._handle_exitstatus?", _collected),
    Custom("subprocess:Popen.communicate", _communicate),
    Custom("subprocess:Popen.send_signal", _signalling),
]
ASYNCIO = [
    Custom(
        f"{_TRANSPORT}._pipe_data_received",
        _in_the_loop(lambda command, _, number, data: command.heard(_STREAMS[number], data)),
    ),
    Custom(
        f"{_TRANSPORT}._pipe_connection_lost",
        _in_the_loop(
            lambda command, _, number, __: number and command.heard(_STREAMS[number], b"")
        ),
    ),
    Custom(
        f"{_TRANSPORT}._process_exited", _in_the_loop(lambda command, _, code: command.ended(code))
    ),
    Custom(f"{_TRANSPORT}.send_signal,terminate,kill", _signalling),
    Custom("asyncio.base_subprocess:WriteSubprocessPipeProto.__init__", _connected),
    Custom("asyncio.unix_events:_UnixWritePipeTransport.write", _written),
]

runs.on_finish.append(write_all_the_rest)
atexit.register(write_all_the_rest)
