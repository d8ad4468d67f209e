"""Tell objects apart by their content, where that content must not or cannot be stored."""

from __future__ import annotations

import math
import os
import re
import sys
import time
from binascii import crc32
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from unspool.model.tags import comparable
from unspool.values.made import fingerprint, made_here
from unspool.values.objects import fields_of

# How much of a value a digest is made of.
DIGESTED_SIZE = 8000
_NAMED = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_OF_RESOURCES = ("close", "aclose", "__exit__", "__aexit__", "__del__", "__next__")
# From this length on, an id that was not seen to be made is judged as a UUID is.
_LONG_ID = 12
# A program may have read its clock a while before it loaded unspool.
_EARLIER_S = 60


class Digests(NamedTuple):
    """Of all but what may vary, of all, and of each piece that may. None gives it away.

    In `varying`, a letter before each digest says what the piece is: `t` of this run's time or
    system, `m` made by this run, `u` a long id, and `g` anything else.
    """

    outline: str
    whole: str
    varying: str


def digests_of(encoded: Any) -> Digests:
    from unspool.values.compare import kind_of, pieces

    text, varying = repr(comparable(encoded)), []

    def take(piece: re.Match[str]) -> str:
        varying.append(_digest_of_piece(kind_of(piece), piece[0]))
        return ""

    temporary = os.environ.get("TMPDIR", "").rstrip(os.sep) or "/tmp"
    outline = pieces("objects").sub(take, text.replace(f"{temporary}/", "/tmp/"))
    return Digests(_short(outline), _short(text), "".join(varying))


def _digest_of_piece(kind: str, text: str) -> str:
    from unspool.values.present import Period

    if kind == "id" and len(text) >= _LONG_ID and not text.isdigit():
        return f"{'m' if made_here.has(text) else 'u'}{fingerprint(text):x}"
    if kind == "id" and made_here.has(text):
        letter = "m"
    elif kind == "reading":
        since, now = made_here.clock_since - _EARLIER_S, time.monotonic()
        # Being small is no evidence. A difference of two readings is also as coarse as they are.
        number, step = float(text), math.ulp(max(since, 1))
        is_duration = number <= now - made_here.clock_since and number % step == 0
        letter = "t" if is_duration or since <= number <= now else "g"
    else:
        is_now = kind == "issued" or Period(made_here.since - _EARLIER_S).is_named_by(text)
        letter = "t" if is_now else "g"
    return f"{letter}{fingerprint(text) >> 16:x}"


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
