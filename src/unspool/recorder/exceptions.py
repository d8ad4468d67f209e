"""Describe an exception for the run file, and say what it means for a span's status."""

from __future__ import annotations

import os
import re
from collections import deque
from typing import Any

from unspool.recorder.objects import class_name, is_model, is_ours, is_program_file

_MAX_CAUSES = 10
_SIMPLE = (str, int, float, bool, type(None), list, dict, tuple)
_hidden: deque[tuple[int, type]] = deque(maxlen=100)


def status_of(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, GeneratorExit) or type(error).__name__ in ("CancelledError", "Cancelled"):
        return "cancelled"
    if isinstance(error, SystemExit) and not error.code:
        return "ok"
    return "failed"


def hide_text_of(error: BaseException) -> None:
    """It left a span whose content is not recorded, and may now pass others whose content is."""
    _hidden.append((id(error), type(error)))


def describe(error: BaseException) -> dict[str, Any]:
    import traceback

    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    own = [f"{os.path.basename(path)}:{line}" for path, line in frames if is_program_file(path)]
    if _hidden and any((id(each), type(each)) in _hidden for each in (error, *_causes(error))):
        return {"type": type(error).__name__, "where": own[-1] if own else None}
    text = "".join(traceback.format_exception(error))
    found: dict[str, Any] = {
        "type": type(error).__name__,
        "message": message_of(error),
        "traceback": re.sub(r'  File "([^"]*)".*\n(?:    .*\n)*', _unless_ours, text),
        "where": own[-1] if own else None,
        "causes": [f"{type(cause).__name__}: {message_of(cause)}" for cause in _causes(error)],
        "class": class_name(type(error)),
        "args": [arg if isinstance(arg, _SIMPLE) else message_of(arg) for arg in error.args],
    }
    # A replayed one needs every attribute, even those whose value is not kept.
    if fields := {name: value for name, value in vars(error).items() if name[:2] != "__"}:
        found["fields"] = {
            name: value if _is_data(value) and name[0] != "_" else None
            for name, value in fields.items()
        }
    return found


def _is_data(value: object) -> bool:
    return isinstance(value, _SIMPLE) or is_model(type(value))


def message_of(error: object) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _unless_ours(frame: re.Match[str]) -> str:
    return "" if is_ours(frame[1]) else frame[0]


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for item in found:
        cause = item.__cause__ or (None if item.__suppress_context__ else item.__context__)
        members = item.exceptions if isinstance(item, BaseExceptionGroup) else ()
        found += [e for e in (cause, *members) if e is not None and all(e is not f for f in found)]
        if len(found) > _MAX_CAUSES:
            break
    return found[1 : _MAX_CAUSES + 1]
