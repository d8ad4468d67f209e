"""Typed values and exceptions, back from a run file.

A class is used only if the program has imported it and it holds data. Nothing is imported.
"""

from __future__ import annotations

import binascii
import collections
import datetime
import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec

from unspool.model.events import TAG
from unspool.model.tags import surrogates_restored
from unspool.recorder.objects import fields_of, is_data_class, is_model, is_program_class

_MAIN = ("__main__", "__mp_main__")
_FROM_PLAIN: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": collections.deque,
    "dict": dict,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "timedelta": lambda seconds: datetime.timedelta(seconds=seconds),
    "decimal": Decimal,
    "uuid": UUID,
    "path": Path,
    "float": float,
    "complex": complex,
    "int": lambda text: int(text, 0),
    "bytes": binascii.a2b_base64,
    "text": surrogates_restored,
}
# The names of the classes for which a stand-in was made, to explain a mismatch that follows.
stood_in: dict[str, None] = {}


class StandIn:
    """For an object that could not be recorded, or whose class the program has not imported."""

    def __init__(self, name: str, text: str, fields: dict[str, Any]) -> None:
        vars(self).update(fields, _name=name, _text=text)
        stood_in[name] = None

    def __repr__(self) -> str:
        return self._text  # type: ignore[no-any-return]

    def __getattr__(self, attribute: str) -> Any:
        raise AttributeError(
            f"a replay has only a description of this {vars(self).get('_name')}, without "
            f'`{attribute}`; have the tool return data, or use @unspool.tool(replay="run")'
        )


def restore(value: Any) -> Any:
    if type(value) is list:
        return [restore(item) for item in value]
    if type(value) is not dict:
        return value
    if TAG not in value:
        return {name: restore(item) for name, item in value.items()}
    tag, inner = value[TAG], restore(value.get("v"))
    with suppress(ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
        if tag not in _FROM_PLAIN:
            return _instance(tag, str(value.get("class")), inner, str(value.get("unset", "")))
        made = _FROM_PLAIN[tag](inner)
        return made.replace(tzinfo=ZoneInfo(value["zone"])) if "zone" in value else made
    return inner  # A mask took the place of its text.


def _instance(tag: str, name: str, inner: Any, unset: str) -> Any:
    if tag == "opaque":
        return StandIn(name, str(inner), {})
    kind = find_class(name) if tag in ("enum", "mapping", "object") else None
    if tag == "enum":
        return kind(inner) if kind and issubclass(kind, Enum) else inner
    if tag == "mapping" and kind and issubclass(kind, dict):
        mapping = dict.__new__(kind)
        if kind is collections.OrderedDict:
            return kind(inner)
        dict.update(mapping, inner)
        return mapping
    if tag != "object":
        return inner
    if kind is None or not is_data_class(kind):
        shown = ", ".join(f"{field}={item!r}" for field, item in inner.items())
        return StandIn(name, f"{name.rpartition(':')[2]}({shown})", inner)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, inner.values())
    if issubclass(kind, msgspec.Struct):
        return kind(**inner)
    if is_model(kind):
        made = kind.model_construct(**inner)
        object.__setattr__(made, "__pydantic_fields_set__", inner.keys() - set(unset.split()))
        return made
    made = kind.__new__(kind) if kind.__module__ == "types" else object.__new__(kind)
    for field, item in inner.items():
        _store(made, field, item)
    return made


def _store(target: Any, field: str, value: Any) -> None:
    if isinstance(target, msgspec.Struct):
        msgspec.structs.force_setattr(target, field, value)
    elif field in (
        getattr(target, "__pydantic_extra__", None) or () if is_model(type(target)) else ()
    ):
        target.__pydantic_extra__[field] = value
    elif type(getattr(type(target), field, None)).__name__ == "member_descriptor":
        object.__setattr__(target, field, value)  # A slot.
    elif not field.startswith("__"):
        vars(target)[field] = value


def find_class(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type):
        return found
    # One made inside a function, or in a script that is now imported as a module, or the reverse.
    classes: list[type] = [object]
    for kind in classes:
        children: list[type] = type.__subclasses__(kind)
        classes += [child for child in children if child.__base__ is kind]
    named = [kind for kind in reversed(classes) if kind.__qualname__ == path]
    moved = (k for k in named if (module in _MAIN or k.__module__ in _MAIN) and is_program_class(k))
    return next((kind for kind in named if kind.__module__ == module), None) or next(moved, None)


def restore_error(error: dict[str, Any]) -> BaseException:
    """Of the recorded class where that is possible, since `except` clauses depend on it."""
    message, args = str(restore(error.get("message", ""))), restore(error.get("args") or [])
    kind = find_class(str(error.get("class")))
    known = kind is not None and issubclass(kind, BaseException)
    for base in kind.__mro__ if known else (Exception,):
        with suppress(Exception):
            made = _error_of(base, args, error)
            with suppress(Exception):
                if base is kind and str(made) == message:
                    return made
            members = {"__str__": lambda self: message, "__module__": base.__module__}
            return _error_of(type(str(error.get("type")), (base,), members), args, error)
    return Exception(message)


def _error_of(kind: type[BaseException], args: list[Any], error: dict[str, Any]) -> BaseException:
    made = kind(*args) if kind.__module__ == "builtins" else kind.__new__(kind, *args)
    made.args = tuple(args)
    vars(made).update(restore(error.get("fields") or {}))
    return made


def put_back(target: Any, value: Any, unchanged: Callable[[Any, Any], bool]) -> Any:
    """Make `target` what the encoded `value` says, in place where it can. Gives the result.

    Parts that are no data, or that are `unchanged` (a mask fits them), stay as they are.
    """
    tag = value.get(TAG) if type(value) is dict else None
    if tag in ("opaque", "cut") or unchanged(value, target):
        return target
    inner = value["v"] if tag in ("object", "mapping") else value
    if type(inner) is dict and TAG not in inner and isinstance(target, dict):
        for key in target.keys() - inner.keys():
            del target[key]
        for key, item in inner.items():
            target[key] = put_back(target[key], item, unchanged) if key in target else restore(item)
        return target
    same_class = tag == "object" and value["class"].endswith(f":{type(target).__qualname__}")
    if same_class and TAG not in inner and not isinstance(target, tuple):
        fields = fields_of(target)
        for key, item in inner.items():
            _store(
                target,
                key,
                put_back(fields[key], item, unchanged) if key in fields else restore(item),
            )
        return target
    if type(value) is list and isinstance(target, list):
        kept = (
            [put_back(old, new, unchanged) for old, new in zip(target, value, strict=False)]
            if len(value) >= len(target)
            else []
        )
        target[:] = kept + restore(value[len(kept) :])
        return target
    made = restore(value)
    if type(made) is type(target) and isinstance(target, set | dict | collections.deque):
        target.clear()
        (target.extend if isinstance(target, collections.deque) else target.update)(made)
        return target
    return made
