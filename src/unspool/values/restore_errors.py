"""An exception, back from a run file."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unspool.values.classes import find_class, store
from unspool.values.exceptions import message_of
from unspool.values.stand_ins import Witness


def rebuilt(
    error: dict[str, Any], restore: Callable[[Any], Any], witness: Witness
) -> BaseException:
    """Of the recorded class where that is possible, since `except` clauses depend on it."""
    name, message = str(error.get("class")), str(restore(error.get("message", "")))
    args, fields = restore(error.get("args") or []), restore(error.get("fields") or {})
    kind = find_class(name)
    if kind is None or not issubclass(kind, BaseException):
        if "class" in error:
            witness.lost(f"an imitation of {name}, which the program has not imported")
        bases = filter(None, (find_class(str(base)) for base in error.get("bases") or ()))
        known = next((base for base in bases if issubclass(base, BaseException)), Exception)
        made: BaseException | None = _imitation(known, error, message, args, fields)
    else:
        made = _genuine(kind, error, restore, args, fields)
        if made is None or not _says(made, message):
            made = _imitation(kind, error, message, args, fields)
        if not isinstance(made, kind):
            witness.lost(f"an imitation of {name}")
    assert made is not None
    for link in ("cause", "context"):
        if isinstance(other := restore(error.get(link)), BaseException):
            setattr(made, f"__{link}__", other)
    made.__context__ = made.__context__ or made.__cause__
    made.__suppress_context__ = bool(error.get("suppress"))
    return made


def _says(made: BaseException, message: str) -> bool:
    # The text of a stand-in among its arguments is not the recorded one, and must not be asked for.
    is_plain = all(type(arg).__name__ != "StandIn" for arg in made.args)
    return is_plain and message_of(made) == message


def _genuine(
    kind: Any, error: dict[str, Any], restore: Callable[[Any], Any], args: Any, fields: Any
) -> BaseException | None:
    with suppress(Exception):
        if "problems" in error:
            return _validation_error(kind, restore(error["title"]), restore(error["problems"]))
        return _instance(kind, args, fields)
    return None


def _imitation(
    kind: Any, error: dict[str, Any], message: str, args: Any, fields: Any
) -> BaseException:
    """Of a subclass that gives the recorded message."""
    module, _, name = str(error.get("class", "")).rpartition(":")
    members = {"__str__": lambda self: message, "__module__": module or kind.__module__}
    for base in kind.__mro__:
        with suppress(Exception):
            named = type(name.rpartition(".")[2] or str(error.get("type")), (base,), members)
            return _instance(named, args, fields)
    return Exception(message)


def _instance(kind: Any, args: list[Any], fields: dict[str, Any]) -> BaseException:
    """Without the `__init__` of the program or a library, whose parameters may be other ones."""
    built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    made: BaseException = kind(*args) if kind is built_in else built_in.__new__(kind, *args)
    made.args = tuple(args)
    for field, value in fields.items():
        store(made, field, value)
    return made


def _validation_error(kind: Any, title: str, problems: list[dict[str, Any]]) -> BaseException:
    from pydantic_core import PydanticCustomError

    for problem in problems:
        try:
            kind.from_exception_data(title, [problem])
        except (KeyError, TypeError):  # It is of none of pydantic's own types.
            problem["type"] = PydanticCustomError(
                problem["type"], problem["msg"], problem.get("ctx")
            )
    made: BaseException = kind.from_exception_data(title, problems)
    return made
