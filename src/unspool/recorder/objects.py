"""Tell data from other objects, and read its fields without running or consuming anything."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FIELD_LISTS = ("__dataclass_fields__", "__struct_fields__", "__attrs_attrs__")
_MISSING = object()
# Library classes that hold only data, though nothing about them says so.
_PLAIN_DATA = {
    "langgraph.types:Send",
    "langgraph.store.base:Item",
    "langgraph.store.base:SearchItem",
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
    if class_name(kind) in _PLAIN_DATA:
        return True
    if issubclass(kind, tuple):
        return hasattr(kind, "_fields")
    if hasattr(kind, "__next__") or hasattr(kind, "__del__"):
        return False
    return all(is_program_class(base) for base in kind.__mro__[:-1]) and kind is not object


is_data_class: Callable[[type], bool] = lru_cache(maxsize=1024)(_is_data_class)


def is_program_class(kind: type) -> bool:
    if kind.__module__ == "__main__" or kind.__name__ in ("Generic", "ABC"):
        return True
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return bool(path) and is_program_file(str(path))


def fields_of(value: Any) -> dict[str, Any]:
    kind = type(value)
    if issubclass(kind, tuple):
        return dict(zip(value._fields, value, strict=False))
    if is_model(kind):
        return {**value.__dict__, **(value.__pydantic_extra__ or {})}
    fields = dict(_stored(value, "__dict__", {}))
    slots = (vars(base).get("__slots__", ()) for base in kind.__mro__)
    names = [name for group in slots for name in ([group] if isinstance(group, str) else group)]
    for name in (*getattr(kind, "__struct_fields__", ()), *names):
        if not name.startswith("__") and (item := _stored(value, name, _MISSING)) is not _MISSING:
            fields[name] = item
    fields.pop("__orig_class__", None)
    return fields


def _stored(value: Any, name: str, default: Any) -> Any:
    try:
        return object.__getattribute__(value, name)  # Never the object's own `__getattr__`.
    except AttributeError:
        return default
