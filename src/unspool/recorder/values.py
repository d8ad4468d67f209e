"""Encode any Python value as masked, typed JSON, without changing or consuming it."""

from __future__ import annotations

import binascii
from collections import deque
from collections.abc import Iterable
from enum import Enum
from math import isfinite
from pathlib import PurePath
from types import MappingProxyType
from typing import Any

from unspool.model.events import REF, TAG
from unspool.model.tags import cut, mask_of
from unspool.recorder.masking.masker import Masker
from unspool.recorder.objects import class_name, fields_of, is_data_class, is_model

MAX_VALUE_SIZE = 64_000_000
MAX_DEPTH = 100
MAX_REPEATS = 100_000
_ITEM_SIZE = 16
_SHORT_TEXT = 1000
_KEPT_OF_CUT = 10_000

# Stands for the items of a collection that were not kept.
LEFT_OUT = object()

_SEQUENCES: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset", deque: "deque"}
# By name, so that these modules are not imported for a program that does not use them.
_AS_TEXT = {"decimal:Decimal": "decimal", "uuid:UUID": "uuid", "builtins:complex": "complex"}
_AS_ISO = {f"datetime:{tag}": tag for tag in ("datetime", "date", "time")}
_SAFE_REPR = {"numpy", "pandas", "torch", "fractions", "ipaddress", "re", "pydantic", "builtins"}
# Keys that give a model request or one of our own lines its shape, whatever fields the user masks.
_STRUCTURE = {"name", "id", "type", "role", "content", "text", "model", "input", "output", "data"}
_STRUCTURE |= {"status", "message", "body", "arguments", "path", "host", "token", "value", "to"}
_STRUCTURE |= {"description", "title", "source", "target", "kind", "from", "group", "error"}
_USER_DATA = {"input", "args", "arguments", "response", "value", "before", "payload", "context"}


class Encoder:
    """Encodes the fields of one line. `size` is about how many bytes they take.

    With `describe`, an object that is no data is kept as its text, which is what a framework is
    about to show the model. Otherwise only its class is named, since `repr` can have effects.
    """

    __slots__ = ("_depth", "_masker", "_repeats", "_seen", "describe", "size", "was_cut")

    def __init__(self, masker: Masker, describe: bool = False) -> None:
        self._masker = masker
        self.describe = describe
        self.size = 0
        self.was_cut = False
        self._depth = 0
        self._repeats = 0
        self._seen: dict[int, Any] = {}

    def encode(self, value: Any, ours: bool = False) -> Any:
        """`ours` says that the keys belong to a wire format or to unspool, not to the user."""
        kind = type(value)
        if kind is str:
            return self._text(value)
        self.size += _ITEM_SIZE
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if -(10**12) < value < 10**12 else self._long_number(value)
        if kind is float:
            return value if isfinite(value) else {TAG: "float", "v": repr(value)}
        # An object that is being encoded is its own entry here; a finished one is in a list.
        key, seen = id(value), self._seen
        if key in seen:
            if seen[key] is value:
                return {TAG: "opaque", "v": f"<{kind.__name__} that contains itself>"}
            self._repeats += 1
            if self._repeats > MAX_REPEATS:
                return self._cut("", None, "repeated too often")
        if self._depth >= MAX_DEPTH:
            return self._cut("", None, "nested too deeply")
        seen[key] = value
        self._depth += 1
        try:
            if kind is dict:
                return self._mapping(value, ours)
            return self._items(value, ours) if kind is list else self._other(value, kind)
        finally:
            self._depth -= 1
            seen[key] = [value]

    def _cut(self, start: str, size: int | None, why: str) -> dict[str, Any]:
        self.was_cut = True
        return cut(start, size, why)

    def _text(self, text: str) -> Any:
        size = len(text)
        if self.size + size > MAX_VALUE_SIZE and size > _KEPT_OF_CUT:
            # Masked with a margin, so that the cut leaves no start of a secret behind.
            start = self._masker.mask(text[: 2 * _KEPT_OF_CUT])[:_KEPT_OF_CUT]
            self.size += _KEPT_OF_CUT
            return self._cut(start.encode(errors="replace").decode(), size, "too large")
        self.size += size + 3
        if hash(text) not in self._masker.clean:
            text = self._masker.mask(text)
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                return {TAG: "text", "v": text.encode("unicode_escape").decode()}
        return text

    def _long_number(self, number: int) -> Any:
        text = str(number) if number.bit_length() < 10_000 else hex(number)
        if (masked := self._masker.mask(text)) != text:
            return masked
        return number if -(2**63) <= number < 2**63 else {TAG: "int", "v": text}

    def _items(self, items: Iterable[Any], ours: bool = False) -> list[Any]:
        copy, encoded = tuple(items), []  # Another thread may change the original.
        for item in copy:
            if self.size > MAX_VALUE_SIZE:
                encoded.append(self._cut("", len(copy), "too many items"))
                break
            encoded.append(self.encode(item, ours))
        return encoded

    def _mapping(self, mapping: Any, ours: bool = False) -> dict[str, Any]:
        masker, encoded, odd = self._masker, {}, []
        kinds, clean = masker.field_kinds, masker.clean
        for name, value in tuple(mapping.items()):
            if self.size > MAX_VALUE_SIZE:
                encoded["…"] = self._cut("", len(mapping), "too many items")
                break
            if type(name) is not str:
                odd.append((self.encode(name), self.encode(value)))
                continue
            kind = kinds.get(name)
            if kind is None:
                kind = masker.field_kind(name)
            if kind and not (ours and name in _STRUCTURE):
                item = self._masked_field(value, kind)
            elif type(value) is str:
                if len(value) < _SHORT_TEXT and hash(value) in clean and value.isascii():
                    item = value
                    self.size += len(value) + 3
                else:
                    item = self._text(value)
            else:
                item = self.encode(value, ours and (name not in _USER_DATA or type(value) is list))
            self.size += len(name) + 4
            key = name if hash(name) in clean and name.isascii() else self._text(name)
            if key is name and name != TAG and name != REF and not odd:
                encoded[name] = item
            else:
                odd.append((key, item))
        if odd:
            return {TAG: "dict", "v": [list(pair) for pair in (*encoded.items(), *odd)]}
        return encoded

    def _masked_field(self, value: Any, kind: str) -> Any:
        from unspool.recorder.masking.fields import is_schema, leaves

        if value is None or isinstance(value, bool) or is_schema(value):
            return self.encode(value)
        if kind == "secret" and not isinstance(value, str | bytes | int | list | dict):
            return self.encode(value)
        if isinstance(value, str) and (not value or value.startswith("[REDACTED:")):
            return self._text(value)
        self._masker.remember(leaves(value if type(value) is str else self.encode(value)), kind)
        return mask_of(kind)

    def _other(self, value: Any, kind: type) -> Any:
        if value is LEFT_OUT:
            return self._cut("", None, "too many items")
        name = class_name(kind)
        if kind in _SEQUENCES:
            return {TAG: _SEQUENCES[kind], "v": self._items(value)}
        if issubclass(kind, Enum):
            return {TAG: "enum", "class": name, "v": self.encode(value.value)}
        if issubclass(kind, bytes | bytearray | memoryview):
            return self._bytes(bytes(value))
        if name in _AS_TEXT or issubclass(kind, PurePath):
            return {TAG: _AS_TEXT.get(name, "path"), "v": self._text(str(value))}
        if name in _AS_ISO:
            zone = getattr(getattr(value, "tzinfo", None), "key", None)
            return {TAG: _AS_ISO[name], "v": value.isoformat(), **({"zone": zone} if zone else {})}
        if name == "datetime:timedelta":
            return {TAG: "timedelta", "v": value.total_seconds()}
        if is_data_class(kind):
            return self._object(value, kind, name)
        if issubclass(kind, dict | MappingProxyType):
            fields = self._mapping(dict(dict.items(value)) if isinstance(value, dict) else value)
            return {TAG: "mapping", "class": name, "v": fields}
        for base in (str, int, float, list, tuple, set):
            if issubclass(kind, base):
                return self.encode(str.__str__(value) if base is str else base(value))
        return self._opaque(value, kind, name)

    def _bytes(self, data: bytes) -> dict[str, Any]:
        if self.size + len(data) > MAX_VALUE_SIZE:
            return self._cut("", len(data), "too large")
        self.size += len(data)
        text = binascii.b2a_base64(self._masker.mask_bytes(data), newline=False).decode()
        return {TAG: "bytes", "v": text}

    def _object(self, value: Any, kind: type, name: str) -> dict[str, Any]:
        fields = fields_of(value)
        encoded = {TAG: "object", "class": name, "v": self._mapping(fields)}
        # `model_dump(exclude_unset=True)` must give the same in a replay.
        if is_model(kind) and (unset := fields.keys() - value.__pydantic_fields_set__):
            encoded["unset"] = " ".join(sorted(unset))
        return encoded

    def _opaque(self, value: Any, kind: type, name: str) -> dict[str, Any]:
        encoded = {TAG: "opaque", "class": name, "v": f"<{kind.__qualname__}>"}
        library = kind.__module__.partition(".")[0]
        if self.describe or library in _SAFE_REPR or issubclass(kind, BaseException):
            try:
                text = str(value) if self.describe and self._depth == 1 else repr(value)
            except Exception:
                return encoded
            if " at 0x" not in text or self.describe:
                encoded["v"] = self._text(text)
        return encoded
