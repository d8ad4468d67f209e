"""Keep the warnings and errors that the program logs, as `log` notes on the span at work."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from typing import Any
from weakref import WeakKeyDictionary

from unspool.hooks.hook import Custom
from unspool.model.interrupts import ignored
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
# Lines with an exception are counted apart, so that a flood of warnings hides no crash.
_counts: WeakKeyDictionary[OpenRun, list[int]] = WeakKeyDictionary()
# The threads that are making a note. A value's `__str__` may log too.
_busy: set[int] = set()


def _filter(original: Any) -> Any:
    """Not around the handlers: some walk the stack to the caller, and would stop at our frame."""

    def filter(logger: Any, record: Any) -> Any:
        passed = original(logger, record)
        if passed and (thread := get_ident()) not in _busy and not sys.is_finalizing():
            _busy.add(thread)
            try:
                with shielded("recording what the program logged"):
                    _keep(passed if hasattr(passed, "levelno") else record)
            finally:
                _busy.discard(thread)
        return passed

    return filter


def _keep(record: Any) -> None:
    if (record.levelno or 0) < _WARNING:
        return
    # asyncio reports a lost task when it is collected, at which time any other run may be at work.
    span = process.inherited() if record.name == "asyncio" else current()
    if span is None or span.run.closed:
        return
    error = _exception_of(record)
    counts = _counts.setdefault(span.run, [0, 0])
    counts[error is not None] += 1
    if counts[error is not None] <= MAX_NOTES:
        span.note("log", _described(record, error, span))
    elif counts[error is not None] == MAX_NOTES + 1:
        span.run.add_info({Info.LOGS: "cut"})


def _described(record: Any, error: BaseException | None, span: OpenSpan) -> dict[str, Any]:
    data: dict[str, Any] = {
        "level": "error" if record.levelno >= _ERROR else "warning",
        "logger": str(record.name),
        "where": f"{os.path.basename(record.pathname)}:{record.lineno}",
    }
    has_text = printed.is_kept(span.run)
    if has_text:
        data["text"] = message_of(record.msg)
        with ignored(Exception):  # Arguments that do not fit are for `logging` to report.
            data["text"] = record.getMessage()
    if error is not None:
        kept, described = _DESCRIBED if has_text else ("type", "where"), describe(error)
        data["error"] = {name: described[name] for name in kept if described.get(name)}
    return data


def _exception_of(record: Any) -> BaseException | None:
    """The one that it was given, or else the one that the function which logs has caught."""
    given = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
    if isinstance(given, BaseException):
        return given
    caught = sys.exception()
    if not isinstance(caught, Exception) or caught.__traceback__ is None:
        return None
    code = caught.__traceback__.tb_frame.f_code
    return (
        caught if (code.co_filename, code.co_name) == (record.pathname, record.funcName) else None
    )


HOOKS = [Custom("logging:Logger.filter", _filter)]
