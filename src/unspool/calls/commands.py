"""One command of the program: its span, what passed through Python, and if it can be served."""

from __future__ import annotations

import os
import re
import time
import weakref
from contextlib import suppress
from functools import partial
from typing import Any

from unspool.calls import files
from unspool.calls.credentials import is_credential_command, reads_credential
from unspool.calls.outside import Active
from unspool.calls.pipes import Tee, tap
from unspool.calls.taping import whole_error
from unspool.model.commands import line_of, program_of
from unspool.model.keys import Attr
from unspool.model.tags import comparable
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, in_tool
from unspool.recorder.start import start
from unspool.recorder.strands import branch_and_strand
from unspool.this_process import with_real_paths
from unspool.values.encode import Encoder
from unspool.values.exceptions import status_of
from unspool.values.masking.environment import environment_secrets

MAX_OUTPUT_BYTES = 16_000_000
PIPE, STDOUT, DEVNULL = -1, -2, -3  # As `subprocess` has them.
_OUTPUTS = {"stdout": 1, "stderr": 2}
_STAYS_OPEN = "it stays open"
_NOT_KEPT = "its output was not kept"
_SHORTEST_PASSWORD = 6
_EXIT_S = 0.1  # From the end of its output.
_TOKEN = r"(?=\S*\d)(?=\S*[A-Za-z])[\w+/=.~-]{16,}"

# Those that have ended, and whose output the program may yet read.
_unread: set[Command] = set()


class Command:
    """`options` are those of `Popen`, by name, and `prepare` may change them.

    If it `waits`, the program does nothing else until the command ends, and has `input` for it.
    """

    def __init__(self, span: OpenSpan, options: dict[str, Any], *, waits: bool) -> None:
        self.span, self._options, self._waits = span, options, waits
        self.is_served = self.in_communicate = False
        self._words = options["args"]
        self.is_secret = is_credential_command(line_of(self._words))
        self._keeps = not (self.is_secret or span.private) and span.run.settings.content
        self._attrs: dict[str, Any] = {}
        self._output: dict[str, bytearray] = {}
        self._open: set[str] = set()
        self._input = bytearray()
        self._stdin: weakref.ref[Any] | None = None
        self._size = self._written = 0
        self._tees: list[Tee] = []
        self._answer: Any = None
        self._began, self._pid = time.time(), os.getpid()
        self._knows_input = False
        self._child = 0
        self.status: int | None = None  # Once `subprocess` has collected it, in whatever way.

    @classmethod
    def begin(
        cls,
        parent: OpenSpan,
        options: dict[str, Any],
        *,
        waits: bool,
        input: Any,
        in_background: bool,
    ) -> Command | None:
        words, cwd = options["args"], options.get("cwd")
        is_line = isinstance(words, str | bytes | os.PathLike)
        given: dict[str, Any] = {}
        try:
            given["command"] = os.fsdecode(words) if is_line else [*map(os.fsdecode, words)]
            if cwd is not None and (cwd := _relative(cwd)) != ".":
                given["cwd"] = cwd
            own = (options.get("env") or {}).items() - os.environ.items()
            parent.run.composer.masker.remember(environment_secrets(dict(own)), "secret")
        except TypeError:  # `Popen` will say what is wrong with them.
            return None
        if input:
            given["input"] = _as_input(input, words)
        files.look(parent)
        with suppress(FileNotFoundError):  # The working folder is gone.
            files.working_in(parent, os.path.abspath(os.fsdecode(options.get("cwd") or ".")))
        attrs = {Attr.BACKGROUND: True} if in_background else None
        if (span := start("command", program_of(words), given, attrs, parent=parent)) is None:
            return None
        span.branch, span.strand = branch_and_strand(span)
        command = cls(span, options, waits=waits)
        command._knows_input = bool(input)
        return command

    def prepare(self) -> None:
        """In a replay this raises where the command must not start, or did not."""
        with shielded("recording a command"):
            self._choose_streams()
        if player := Active.player:
            self._answer = player.command(
                self.span, self._attrs.get("runs_again"), self._output.keys()
            )
        if self._answer is not None:
            stand_in = {"args": self._answer.stand_in(self.span), "executable": None, "cwd": None}
            self._options.update(stand_in, shell=False)
            self.is_served = True

    def _choose_streams(self) -> None:
        options = self._options
        if self.is_secret:
            self.cannot_be_served("it fetches a credential")
        if options.get("pass_fds") or _number_of(options.get("stdin"), 0) > 0:
            self.cannot_be_served("its input was not kept")
        numbers = {name: _number_of(options.get(name), own) for name, own in _OUTPUTS.items()}
        may_tee = self._waits and self._keeps and not in_tool(self.span)
        for name, number in numbers.items():
            is_ours = may_tee and number in _OUTPUTS.values() and not os.isatty(number)
            if name == "stderr" and is_ours and self._tees and _is_same(number, numbers["stdout"]):
                options[name] = STDOUT  # One pipe keeps the order of their lines.
            elif is_ours and (name == "stdout" or "runs_again" not in self._attrs):
                self._output[name] = bytearray()
                self._tees.append(Tee(number, partial(self.heard, name)))
                options[name] = self._tees[-1].writer
            elif number == PIPE:
                self._output[name] = bytearray()
            elif number > 2 or (name == "stdout" and number != DEVNULL):
                self.cannot_be_served("it has the terminal" if os.isatty(number) else _NOT_KEPT)

    def started(self, child: Any, *, taps: bool) -> None:
        """Without `taps`, whoever reads and writes for it calls `heard`."""
        self._child = child.pid if taps else 0
        self._stdin = child.stdin and weakref.ref(child.stdin)
        for name in ("stdin", *_OUTPUTS):
            if (stream := getattr(child, name)) is not None:
                self._open |= {name} - {"stdin"}
                if taps:
                    tap(stream, partial(self.heard, name), self._bypassed)

    def heard(self, name: str, data: bytes) -> None:
        """An empty piece is the end of that stream."""
        if name == "stdin":
            if self._size and not self.in_communicate:
                self.cannot_be_served(_STAYS_OPEN)
            if len(self._input) <= MAX_OUTPUT_BYTES:
                self._input += data
        elif data:
            if self._is_still_fed() and not self.in_communicate:
                self.cannot_be_served(_STAYS_OPEN)
            self._size += len(data)
            if self._size <= MAX_OUTPUT_BYTES:
                self._output[name] += data
        else:
            self._open.discard(name)
            if not self._open and self in _unread:
                self.write_the_rest()
            elif not (self._open or self.in_communicate or self.span.ended) and self._child:
                self._end_if_it_has()

    def _end_if_it_has(self) -> None:
        """A program may read all of its output, and never wait for it."""
        patience = time.monotonic() + _EXIT_S
        with suppress(ChildProcessError, AttributeError):  # macOS has `waitid` from Python 3.13.
            while self.status is None and time.monotonic() < patience:
                if end := os.waitid(os.P_PID, self._child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    self.status = end.si_status * (1 if end.si_code == os.CLD_EXITED else -1)
                time.sleep(0.0005)
        if self.status is not None:
            self.ended(self.status)

    def _is_still_fed(self) -> bool:
        stream = self._stdin and self._stdin()
        return bool(self._input and stream and not stream.closed)

    def _bypassed(self) -> None:
        if not self.in_communicate:
            self.cannot_be_served(_NOT_KEPT)

    def cannot_be_served(self, why: str) -> None:
        if "runs_again" not in self._attrs:
            self._attrs["runs_again"] = why
            if self.span.ended:
                self.span.update(attrs={Attr.RUNS_AGAIN: why})

    def timed_out(self) -> None:
        self._attrs["timed_out_s"] = round(time.time() - self._began, 3)

    def signalled(self) -> None:
        if not self.span.ended:
            self._attrs["stopped"] = True

    def failed_to_start(self, error: BaseException) -> None:
        with shielded("recording a command"):
            for tee in self._tees:
                tee.finish()
            is_answer = isinstance(error, Exception) and status_of(error) == "failed"
            described = whole_error(self.span, error) if is_answer else error
            self.span.end(error=described)

    def ended(self, status: int) -> None:
        """The first call counts."""
        if self.span.ended or self.in_communicate or self._pid != os.getpid():
            return
        with shielded("recording a command"):
            if not all([tee.finish() for tee in self._tees]):  # noqa: C419 - each has to finish
                self.cannot_be_served("it left a process running")
            self._attrs |= {"stopped": True} if status < 0 else {}
            was_stopped = self._attrs.get("stopped") and "timed_out_s" not in self._attrs
            if was_stopped or self._is_still_fed():
                self.cannot_be_served(_STAYS_OPEN)
            files.look(self.span, since=None if self.is_served else self._began)
            attrs = self._attrs | {Attr.EXIT_STATUS: status} | self._late_input()
            if self._open:
                _unread.add(self)
            error = None if status == 0 or (was_stopped and status < 0) else _failure(status)
            ending = "cancelled" if status and not error else None
            output = self._kept_output()
            self.span.end(output, error, ending, attrs | self._attrs)

    def _late_input(self) -> dict[str, Any]:
        is_new = self._input and not self._knows_input
        given = _as_input(self._input, self._words) if is_new else None
        if self._answer is not None:
            masker = self.span.run.composer.masker
            self._answer.check_input(comparable(Encoder(masker).encode(given)))
        return {"stdin": given} if given else {}

    def write_the_rest(self) -> None:
        """What the program has read since the command ended."""
        _unread.discard(self)
        if self._written != self._size and self.span.ended and self._pid == os.getpid():
            with shielded("recording a command"):
                self.span.update(output=self._kept_output())

    def _kept_output(self) -> dict[str, Any]:
        self._written = self._size
        if self.is_secret:  # It is masked wherever the program goes on to use it.
            printed = self._output.get("stdout", b"").decode(errors="replace").strip()
            masker = self.span.run.composer.masker
            if len(printed) >= _SHORTEST_PASSWORD:
                masker.remember([printed], "field")  # That kind may have any shape.
            masker.remember(re.findall(_TOKEN, printed[:9999]), "secret")
        if max(self._size, len(self._input)) > MAX_OUTPUT_BYTES:
            self.cannot_be_served("its output was over the limit")
        elif self._keeps:
            return {name: _as_value(data) for name, data in self._output.items()}
        return {}


def write_all_the_rest(*_: object) -> None:
    for command in list(_unread):
        command.write_the_rest()


def _as_input(data: Any, command: Any) -> str | bytes:
    if reads_credential(line_of(command)):
        return "[REDACTED:secret]"
    return data if isinstance(data, str) else _as_value(data)


def _as_value(data: Any) -> str | bytes:
    with suppress(UnicodeError):
        return bytes(data).decode()
    return bytes(data)


def _relative(folder: Any) -> str:
    with suppress(FileNotFoundError):
        paths = (with_real_paths(os.path.abspath(os.fsdecode(each))) for each in (folder, "."))
        return os.path.relpath(*paths)
    return os.fsdecode(folder)


def _number_of(stream: Any, inherited: int) -> int:
    return inherited if stream is None else stream if isinstance(stream, int) else stream.fileno()


def _is_same(one: int, other: int) -> bool:
    return other >= 0 and os.path.sameopenfile(one, other)


def _failure(status: int) -> dict[str, str]:
    how = f"exit status {status}" if status > 0 else f"signal {-status}"
    return {"type": "CommandFailed", "message": how}
