"""Keep the warnings and errors that the program logs, as `log` notes on the span at work."""

from __future__ import annotations

import os
import sys
from _thread import _local
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from unspool.hooks.hook import Custom
from unspool.model.keys import Info
from unspool.recorder import printed, process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import OpenSpan
from unspool.values.exceptions import describe, message_of

MAX_NOTES = 1_000
_WARNING, _ERROR = 30, 40
_DESCRIBED = ("type", "message", "traceback", "where", "causes")
# Programs pass lines from one library to the other, within so long.
_PASSED_ON_S = 0.5
# Lines with an exception are counted apart, so that a flood of warnings hides no crash.
_counts: WeakKeyDictionary[OpenRun, list[int]] = WeakKeyDictionary()


class _Line(NamedTuple):
    library: str
    time: float
    level: int
    logger: str
    path: str
    number: int
    function: str
    text: str


class _Thread(_local):
    is_busy = False  # A value's `__str__` may log too.
    last: _Line | None = None


_thread = _Thread()
_Read = Callable[[Any], tuple[_Line, Any] | None]


def _filter(original: Any) -> Any:
    """Not around the handlers: some walk the stack to the caller, and would stop at our frame."""

    def filter(logger: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
        if passed := original(logger, record, *args, **kwargs):
            _seen(_from_logging, passed if hasattr(passed, "levelno") else record)
        return passed

    return filter


def _emit(original: Any) -> Any:
    def emit(handler: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
        _seen(_from_loguru, record)
        return original(handler, record, *args, **kwargs)

    return emit


def _from_logging(record: Any) -> tuple[_Line, Any] | None:
    if (record.levelno or 0) < _WARNING:
        return None
    # Arguments that do not fit are for `logging` to report.
    text = message_of(record, type(record).getMessage) or message_of(record.msg)
    place = record.pathname, record.lineno, record.funcName
    line = _Line("logging", record.created, record.levelno, str(record.name), *place, text)
    return line, record.exc_info


def _from_loguru(record: Any) -> tuple[_Line, Any] | None:
    if (level := record["level"].no) < _WARNING:
        return None
    place = record["file"].path, record["line"], record["function"]
    time, name = record["time"].timestamp(), str(record["name"])
    return _Line("loguru", time, level, name, *place, record["message"]), record["exception"]


def _seen(read: _Read, record: Any) -> None:
    if sys.is_finalizing() or _thread.is_busy or (span := current()) is None:
        return
    _thread.is_busy = True
    try:
        with shielded("recording what the program logged"):
            if (found := read(record)) and not _is_repeat(found[0]):
                _thread.last = found[0]
                _keep(span, found[0], _exception_of(*found))
    finally:
        _thread.is_busy = False


def _is_repeat(line: _Line) -> bool:
    """Loguru gives a line to each of its handlers."""
    last = _thread.last
    if last is None or last.library == line.library:
        return line == last and line.library == "loguru"
    return last.text in line.text and abs(line.time - last.time) < _PASSED_ON_S


def _keep(here: OpenSpan, line: _Line, error: BaseException | None) -> None:
    # asyncio reports a lost task when it is collected, at which time any other run may be at work.
    span = process.inherited() if line.logger == "asyncio" else here
    if span is None or span.run.closed:
        return
    counts = _counts.setdefault(span.run, [0, 0])
    counts[error is not None] += 1
    if counts[error is not None] <= MAX_NOTES:
        span.note("log", _described(line, error, has_text=printed.is_kept(span.run)))
    elif counts[error is not None] == MAX_NOTES + 1:
        span.run.add_info({Info.LOGS: "cut"})


def _described(line: _Line, error: BaseException | None, *, has_text: bool) -> dict[str, Any]:
    data: dict[str, Any] = {
        "level": "error" if line.level >= _ERROR else "warning",
        "logger": line.logger,
        "where": f"{os.path.basename(line.path)}:{line.number}",
    }
    if has_text:
        data["text"] = line.text
    if error is not None:
        kept, described = _DESCRIBED if has_text else ("type", "where"), describe(error)
        data["error"] = {name: described[name] for name in kept if described.get(name)}
    return data


def _exception_of(line: _Line, exc_info: Any) -> BaseException | None:
    """The one that it was given, or else the one that the function which logs has caught."""
    if isinstance(exc_info, tuple) and isinstance(exc_info[1], BaseException):
        return exc_info[1]
    caught = sys.exception()
    if not isinstance(caught, Exception) or caught.__traceback__ is None:
        return None
    code = caught.__traceback__.tb_frame.f_code
    return caught if (code.co_filename, code.co_name) == (line.path, line.function) else None


LOGGING = [Custom("logging:Logger.filter", _filter)]
LOGURU = [Custom("loguru._handler:Handler.emit", _emit)]
