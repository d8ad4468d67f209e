"""Describe an exception for the run file, and say what it means for a span's status."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable
from typing import Any

from unspool.model.interrupts import ignored
from unspool.this_process import State
from unspool.values.objects import class_name, fields_of, is_model, is_ours, is_program_file

_MAX_CAUSES = 10
_SIMPLE = (str, int, float, bool, type(None), list, dict, tuple)
_hidden: deque[tuple[int, type]] = deque(maxlen=100)


class ForeignError(Exception):
    """One that a program in another language threw. Under `thrown` is what throws it again."""

    def __init__(self, described: dict[str, Any]) -> None:
        super().__init__(described.get("message"))
        self.described = described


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
    if isinstance(error, ForeignError):
        return {"type": error.described["type"]} if is_hidden(error) else error.described
    import traceback

    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    own = [f"{os.path.basename(path)}:{line}" for path, line in frames if is_program_file(path)]
    if is_hidden(error):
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


def message_of(error: object, text_of: Callable[[object], str] = str) -> str:
    with ignored(Exception):
        return text_of(error)
    return ""


def parts_of(error: Any, is_above: Callable[[object], bool]) -> dict[str, Any]:
    """All that a replay needs to raise it again. `is_above` knows those that led to this one."""
    fields = fields_of(error)
    # Setting one of a built-in class's members, even to None, changes the message.
    unset = {name for name, value in fields.items() if value is None} - vars(error).keys()
    if isinstance(error, AttributeError):
        unset.add("obj")
    if isinstance(error, BaseExceptionGroup):
        unset |= {"message", "exceptions"}
    parts = {
        "args": list(error.args),
        "fields": {n: v for n, v in fields.items() if n not in unset},
    }
    if class_name(type(error)).endswith("pydantic_core:ValidationError"):
        parts |= {"title": error.title, "problems": error.errors(include_url=False)}
    links = {"cause": error.__cause__, "context": error.__context__}
    if error.__context__ is error.__cause__:
        del links["context"]
    parts |= {name: link for name, link in links.items() if link is not None and not is_above(link)}
    return parts | {"suppress": True} if error.__suppress_context__ else parts


def drop_our_frames(error: BaseException) -> None:
    """Call it before a bare `raise` in a wrapper: a program may print or send its traceback."""
    step = error.__traceback__
    while step is not None and is_ours(step.tb_frame.f_code.co_filename) and not State.debug:
        step = step.tb_next
    error.__traceback__ = step


def is_hidden(error: BaseException) -> bool:
    return bool(_hidden) and any((id(e), type(e)) in _hidden for e in (error, *_causes(error)))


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
