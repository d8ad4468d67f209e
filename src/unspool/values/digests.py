"""Tell objects apart by their content, where that content must not or cannot be stored."""

from __future__ import annotations

import os
import re
import sys
from binascii import crc32
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from unspool.model.tags import comparable
from unspool.values.objects import fields_of

# How much of a value a digest is made of.
DIGESTED_SIZE = 8000
_NAMED = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_OF_RESOURCES = ("close", "aclose", "__exit__", "__aexit__", "__del__", "__next__")
# What is new in each run: ids, the time, a local port and an address in memory.
_FRESH = (
    r"[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f-]{20,22}|\d{4}-\d\d-\d\d[\d:.T +-]*|\b[12]\d{9}[\d.]*"
    r"|(?:localhost|127\.0\.0\.1):\d+|'port': \d+| at 0x[0-9a-f]+"
)
# A reading of a clock, and a random token.
_MAYBE_FRESH = r"\d+\.\d{6,}|\b(?=\d*[a-f])[0-9a-f]{8,}\b"


def digests_of(encoded: Any, *, loosely: bool = False) -> tuple[str, str]:
    """Of what stays the same from run to run, and of all. Both are too short to give it away."""
    text = repr(comparable(encoded))
    temporary = os.environ.get("TMPDIR", "").rstrip(os.sep) or "/tmp"
    folders = rf"(?:{re.escape(temporary)}|/tmp|/var/folders)/[^'\"]*"
    fresh = f"{_FRESH}|{folders}|{_MAYBE_FRESH}" if loosely else f"{_FRESH}|{folders}"
    return _short(re.sub(fresh, "", text)), _short(text)


def _sum(data: Any) -> str:
    return f"{crc32(data):,}"  # With commas, it cannot be taken for a time.


def _short(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')) >> 8:06x}"


def content_of(value: Any) -> Any:
    """What tells an opaque object from another of its class. None for a client or a file."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if issubclass(kind, _NAMED):
        return getattr(value, "__qualname__", None) or value.__name__
    if library in ("numpy", "pandas", "torch"):
        return checksum(value)
    if library == "PIL" and hasattr(value, "tobytes"):
        return [value.mode, *value.size, _pixels(value)]
    if any(hasattr(kind, name) for name in _OF_RESOURCES):
        return None
    is_value = kind.__eq__ is not object.__eq__  # type: ignore[comparison-overlap]
    fields = fields_of(value)
    return {name: item for name, item in fields.items() if is_value or name[0] != "_"} or None


def _pixels(image: Any) -> str | None:
    """Of the file where there is one, as reading the pixels would load the image and close it."""
    if source := getattr(image, "filename", None):
        with open(source, "rb") as file:
            return _sum(file.read())
    return None if getattr(image, "tile", None) else _sum(image.tobytes())


def checksum(table: Any) -> Any:
    """Of an array, a tensor or a table, at the speed of memory."""
    numpy = sys.modules["numpy"]
    if hasattr(table, "columns"):
        return [checksum(column) for _, column in table.items()]
    array = numpy.ascontiguousarray(table.detach().cpu() if hasattr(table, "detach") else table)
    if array.dtype.hasobject:
        sample = array.ravel()[:: max(1, array.size // 1000)]
        return _sum(repr([cell for cell in sample if type(cell) in (str, int, float)]).encode())
    return _sum(array.view("uint8"))
