"""Tape what the program reads from its standard input, and serve it in a replay."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

from unspool.calls import outside
from unspool.calls.outside import Active
from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import stdout
from unspool.model.keys import Info
from unspool.model.tags import mask_of
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import in_tool
from unspool.recorder.surroundings import PLACEHOLDER
from unspool.this_process import State
from unspool.values.exceptions import drop_our_frames
from unspool.values.masking.masker import add_secrets
from unspool.values.masking.prompts import is_secret_answer
from unspool.values.objects import is_program_file

MAX_READS = 10_000
MAX_CHARS = 16_000_000
READ_NAME = "stdin"
_MASK = mask_of("secret")
_READS = ("read", "read1", "readline", "readlines", "peek")
# True inside `input` and `getpass`, which read through `sys.stdin` unless it is a terminal.
_accounted_for: ContextVar[bool] = ContextVar("unspool_stdin", default=False)
# How many reads and characters each run has taped.
_taped: WeakKeyDictionary[OpenRun, tuple[int, int]] = WeakKeyDictionary()


def watch() -> None:
    """What a parent feeds its child is the program's own doing, and a replay does it again."""
    stream = sys.stdin
    if stream is not None and type(stream) is not _Stdin and "stdin" not in State.piped:
        sys.stdin = _Stdin(stream)
        if sys.__stdin__ is stream:
            sys.__stdin__ = sys.stdin  # type: ignore[misc,assignment]


class _Stdin:
    """Stands in for the stream, since `for line in` calls no method that could be wrapped."""

    _stream: Any

    def __init__(self, stream: Any, label: str = "") -> None:
        vars(self).update(_stream=stream, _label=label)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._stream)

    def __getattr__(self, name: str) -> Any:
        found = getattr(vars(self)["_stream"], name)
        if name in _READS:
            return partial(_read, self._label + name, found)
        if name in ("readinto", "readinto1"):
            return partial(_read_into, getattr(self, name.replace("into", "")))
        if name in ("buffer", "raw"):
            return vars(self).setdefault(name, _Stdin(found, "buffer."))
        # Programs choose by this whether to read at all. Libraries go on to work the terminal.
        if name == "isatty" and is_program_file(sys._getframe(1).f_code.co_filename):
            return partial(_read, name, found)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._stream, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._stream, name)

    def __iter__(self) -> _Stdin:
        return self

    def __next__(self) -> Any:
        if line := _read(f"{self._label}readline", self._stream.readline):
            return line
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()

    def __repr__(self) -> str:
        return repr(self._stream)


def _read_into(read: Callable[[int], Any], buffer: Any) -> int | None:
    view = memoryview(buffer).cast("B")
    if (data := read(len(view))) is None:
        return None
    view[: len(data)] = data
    return len(data)


def _answer(prompt: str, read: Callable[..., Any], *args: Any) -> Any:
    """What `read` gives. If a secret was asked for, that is masked from here on."""
    printed, stdout.Last.text = stdout.Last.text, ""
    answer = read(*args)
    with shielded("looking for a secret in what was typed"):
        if isinstance(answer, str | bytes) and is_secret_answer(
            prompt, printed, typed := os.fsdecode(answer).strip()
        ):
            add_secrets([typed])
    return answer


def _read(method: str, original: Callable[..., Any], *args: Any) -> Any:
    if _accounted_for.get():
        return original(*args)
    if method.endswith("readline"):
        original = partial(_answer, "", original)
    if (span := current()) is None:
        return original(*args)
    reads, chars = _taped.get(span.run, (0, 0))
    if reads > MAX_READS or in_tool(span):
        return original(*args)
    key = [method, *args]
    if Active.player is not None:
        return (
            outside.read(READ_NAME, key, partial(original, *args)) if _serves() else original(*args)
        )
    result = original(*args)
    pieces = result if isinstance(result, list) else [result]
    size = sum(len(piece) for piece in pieces if isinstance(piece, str | bytes))
    if reads == MAX_READS or chars + size > MAX_CHARS:
        _taped[span.run] = MAX_READS + 1, chars
        span.run.add_info({Info.STDIN: "cut"})
        return result
    _taped[span.run] = reads + 1, chars + size
    return outside.read(READ_NAME, key, lambda: result)


def _serves() -> bool:
    """False for a recording that does not hold all of its input."""
    import threading

    player = Active.player
    assert player is not None
    if not player.tape.serves_stdin:
        return False
    if threading.current_thread().daemon and not player.plan.is_fork:
        player.ledger.refresh()
        if not any(entry.name == READ_NAME for entry in player.unused()):
            threading.Event().wait()  # It was still waiting when the recording ended.
    return True


@contextmanager
def _accounting() -> Iterator[None]:
    token = _accounted_for.set(True)
    try:
        yield
    finally:
        _accounted_for.reset(token)


def _input(original: Any) -> Any:
    def input(*prompt: Any, **kwargs: Any) -> Any:
        text = str(prompt[0]) if prompt else ""
        with stdout.prompting(text), _accounting():
            if prompt and outside.replaying():
                sys.stdout.write(text)
                prompt = ()
            try:
                ask = partial(_answer, text, partial(original, *prompt, **kwargs))
                answer = outside.read("input", None, ask)
                return ask() if answer == _MASK and _can_ask_again() else answer
            except BaseException as error:
                drop_our_frames(error)
                raise

    return input


def _can_ask_again() -> bool:
    """A live call needs the secret itself, which only somebody at the terminal has."""
    return Active.player is not None and Active.player.plan.reaches_out and os.isatty(0)


def _getpass(original: Any) -> Any:
    """A password is never taped. A replay that reaches nothing needs none."""

    def getpass(*args: Any, **kwargs: Any) -> Any:
        if Active.player and not Active.player.plan.reaches_out:
            return PLACEHOLDER
        with _accounting():
            return _answer("Password:", partial(original, *args, **kwargs))

    return getpass


HOOKS = [Custom("builtins:input", _input), Custom("getpass:getpass", _getpass)]
