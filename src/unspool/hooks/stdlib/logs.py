"""Keep the warnings and errors that the program logs, as `log` notes on the span at work."""

from __future__ import annotations

import os
import sys
from _thread import _local, get_ident
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from unspool.hooks.hook import Custom
from unspool.model.keys import Info
from unspool.model.tags import mask_of
from unspool.recorder import printed, process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import OpenSpan
from unspool.values.exceptions import describe, message_of
from unspool.values.masking.environment import is_secret_variable

MAX_NOTES = 1_000
_WARNING, _ERROR = 30, 40
# Programs pass lines from one library to the other, within so long.
_PASSED_ON_S = 0.5
# Lines with an exception are counted apart, so that a flood of warnings hides no crash.
_counts: WeakKeyDictionary[OpenRun, list[int]] = WeakKeyDictionary()


class _Line(NamedTuple):
    """`written` is all that a handler made of it, and `text` the message alone."""

    library: str
    time: float
    level: int
    logger: str
    path: str
    number: int
    function: str
    text: str
    written: str


class _Thread(_local):
    is_busy = False  # An exception's `__str__` may log too.
    last: _Line | None = None


_thread = _Thread()
_Read = Callable[[Any, Any], tuple[_Line, Any] | None]


def _format(original: Any) -> Any:
    """By then the program's filters and formatter have taken out what it keeps from its logs."""

    def format(handler: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
        written = original(handler, record, *args, **kwargs)
        _seen(_from_logging, record, written)
        return written

    return format


def _dropped(original: Any) -> Any:
    """A library's `NullHandler` may be all that hears of a crash."""

    def handle(handler: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
        _seen(_if_unheard, record, None)
        return original(handler, record, *args, **kwargs)

    return handle


def _emit(original: Any) -> Any:
    def emit(handler: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(handler, record, *args, **kwargs)
        _seen(_from_loguru, record, None)
        return result

    return emit


def _from_logging(record: Any, written: Any) -> tuple[_Line, Any] | None:
    # A queue's listener formats the lines of other threads.
    if (record.levelno or 0) < _WARNING or record.thread not in (None, get_ident()):
        return None
    written = message_of(written)
    # A formatter of JSON escapes the message, and one that scrubs changes it.
    message = str(getattr(record, "message", ""))
    text = _without_secrets(message if message and message in written else written, record.args)
    place = record.pathname, record.lineno, record.funcName
    line = _Line("logging", record.created, record.levelno, str(record.name), *place, text, written)
    return line, record.exc_info


def _if_unheard(record: Any, _: None) -> tuple[_Line, Any] | None:
    import logging

    logger: Any = logging.root.manager.loggerDict.get(record.name)
    while logger is not None and record.exc_info:
        if not all(isinstance(each, logging.NullHandler) for each in logger.handlers):
            return None
        logger = logger.parent if logger.propagate else None
    return _from_logging(record, "") if record.exc_info else None


def _from_loguru(record: Any, _: None) -> tuple[_Line, Any] | None:
    if (level := record["level"].no) < _WARNING:
        return None
    import traceback

    place = record["file"].path, record["line"], record["function"]
    time, name, raised = record["time"].timestamp(), str(record["name"]), record["exception"]
    text = _without_secrets(record["message"], record["extra"])
    written = text + "".join(traceback.format_exception(*raised)) if raised else text
    return _Line("loguru", time, level, name, *place, text, written), raised


def _without_secrets(text: str, fields: Any) -> str:
    """Once a value is in the text, nothing tells that it was passed as a `password`."""
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, str) and value and is_secret_variable(str(name)):
            text = text.replace(value, mask_of("secret"))
    return text


def _seen(read: _Read, record: Any, written: Any) -> None:
    if sys.is_finalizing() or _thread.is_busy or (span := current()) is None:
        return
    _thread.is_busy = True
    try:
        with shielded("recording what the program logged"):
            if (found := read(record, written)) and not _is_repeat(found[0]):
                _thread.last = found[0]
                _keep(span, found[0], _exception_of(*found))
    finally:
        _thread.is_busy = False


def _is_repeat(line: _Line) -> bool:
    """Each handler is given the line."""
    last = _thread.last
    if last is None or last.library == line.library:
        return last is not None and (last.time, last.number) == (line.time, line.number)
    is_alike = last.text in line.text or line.text in last.text
    return is_alike and abs(line.time - last.time) < _PASSED_ON_S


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
    if has_text and line.text:
        data["text"] = line.text
    if error is not None:
        # What the program has not written of an exception, it may have meant to keep back.
        described = describe(error)
        causes = (cause.partition(": ")[2] for cause in described.get("causes", ()))
        kept = ["type", "where"]
        if has_text and described.get("message", "") in line.written:
            is_whole = all(cause in line.written for cause in causes)
            kept += ["message", "traceback", "causes"] if is_whole else ["message"]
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


LOGGING = [
    Custom("logging:Handler.format", _format),
    Custom("logging:NullHandler.handle", _dropped),
]
LOGURU = [Custom("loguru._handler:Handler.emit", _emit)]
