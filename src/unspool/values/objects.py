"""Tell data from other objects, and read its fields without running or consuming anything."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

from unspool.values.library_types import Parts, reader_of

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FIELD_LISTS = ("__dataclass_fields__", "__struct_fields__", "__attrs_attrs__")
_MISSING = object()
# Their subclasses are kept as one of these, with the class's name and the instance's fields.
BUILT_IN = (dict, list, tuple, set, frozenset, deque, str, bytes, bytearray, int, float, complex)
_WRAPPERS = {f"collections:User{name}" for name in ("Dict", "List", "String")}
# Library classes that hold only data, though nothing about them says so.
_PLAIN_DATA = {
    "agent_framework._harness._file_access:FileStoreEntry",
    "agent_framework._harness._todo:TodoItem",
    "agent_framework._types:AgentResponse",
    "agent_framework._types:Content",
    "agent_framework._types:Message",
    "agent_framework._workflows._events:WorkflowEvent",
    "langgraph.types:Send",
    "langgraph.store.base:Item",
    "langgraph.store.base:SearchItem",
    "argparse:Namespace",
    "collections:ChainMap",
    "pydantic.networks:NameEmail",
    "subprocess:CompletedProcess",
}


def class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def is_ours(path: str) -> bool:
    return path.startswith(_OURS)


def is_program_file(path: str) -> bool:
    """Whether this is the user's own code, and not Python's, a library's or unspool's."""
    installed = "site-packages" in path or "dist-packages" in path
    return not installed and not path.startswith((_STANDARD_LIBRARY, _OURS, "<frozen"))


def is_model(kind: type) -> bool:
    return hasattr(kind, "__pydantic_fields__") and hasattr(kind, "model_construct")


def _is_data_class(kind: type) -> bool:
    """A dataclass, model, struct or named tuple, or a plain class of the program itself."""
    if kind is SimpleNamespace or is_model(kind) or any(hasattr(kind, n) for n in _FIELD_LISTS):
        return True
    if class_name(kind) in _PLAIN_DATA or class_name(kind) in _WRAPPERS:
        return True
    if issubclass(kind, tuple):
        return hasattr(kind, "_fields")
    if hasattr(kind, "__next__") or hasattr(kind, "__del__"):
        return False
    if issubclass(kind, BaseException) or kind is object or issubclass(kind, type):
        return False
    bases = [base for base in kind.__mro__[:-1] if base.__module__ != "collections.abc"]
    return all(is_program_class(base) or class_name(base) in _WRAPPERS for base in bases)


is_data_class: Callable[[type], bool] = lru_cache(maxsize=1024)(_is_data_class)


class Shape(NamedTuple):
    """What a class is to the encoder. `base` is the built-in type that holds its items."""

    is_data: bool
    base: type | None
    read: Callable[[Any], Parts | None] | None


@lru_cache(maxsize=1024)
def shape_of(kind: type) -> Shape:
    base = next((base for base in BUILT_IN if issubclass(kind, base)), None)
    is_record = base is None or (base is tuple and hasattr(kind, "_fields"))
    return Shape(is_record and is_data_class(kind), base, reader_of(kind))


def is_program_class(kind: type) -> bool:
    if kind.__module__ == "__main__" or kind.__name__ in ("Generic", "ABC"):
        return True
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return bool(path) and is_program_file(str(path))


def fields_of(value: Any) -> dict[str, Any]:
    kind: Any = type(value)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return dict(zip(value._fields, value, strict=False))
    if is_model(kind):
        return {**value.__dict__, **(value.__pydantic_extra__ or {})}
    fields = dict(_stored(value, "__dict__", {}))
    for name in _slots(kind):
        if (item := _stored(value, name, _MISSING)) is not _MISSING:
            fields[name] = item
    fields.pop("__orig_class__", None)
    return fields


def all_fields_of(value: Any) -> dict[str, Any]:
    """With a model's private attributes, and for a class, its own."""
    if isinstance(value, type):
        own = vars(value).items()
        return {n: v for n, v in own if n[:2] != "__" and not hasattr(type(v), "__get__")}
    private = value.__pydantic_private__ if is_model(type(value)) else None
    return fields_of(value) | (private or {})


@lru_cache(maxsize=1024)
def _slots(kind: type) -> list[str]:
    """With the fields of a struct, and those of a built-in exception, such as `filename`."""
    members = (
        name
        for base in kind.__mro__
        if base not in BUILT_IN
        for name, member in vars(base).items()
        if type(member) is MemberDescriptorType
    )
    return [name for name in dict.fromkeys(members) if not name.startswith("__")]


def _stored(value: Any, name: str, default: Any) -> Any:
    try:
        return object.__getattribute__(value, name)  # Never the object's own `__getattr__`.
    except AttributeError:
        return default
