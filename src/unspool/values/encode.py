"""Encode any Python value as masked, typed JSON, without changing or consuming it."""

from __future__ import annotations

import binascii
from collections import OrderedDict, deque
from collections.abc import Iterable
from enum import Enum, IntEnum
from math import isfinite
from types import MappingProxyType
from typing import Any

from unspool.model.events import REF, TAG
from unspool.model.interrupts import ignored, pass_on_interrupt
from unspool.model.tags import cut, mask_of
from unspool.store.packing import LONG_LIST
from unspool.values.digests import DIGESTED_SIZE, content_of, digests_of
from unspool.values.exceptions import message_of, parts_of
from unspool.values.library_types import cells_in
from unspool.values.long_lists import LongLists
from unspool.values.masking.masker import RECORD_VALUES, Masker
from unspool.values.masking.structures import is_secret_field, name_in, without_secrets
from unspool.values.objects import class_name, fields_of, is_model, shape_of
from unspool.values.standard_types import as_built_in, standard_form

MAX_VALUE_SIZE = 64_000_000
MAX_DEPTH = 100
MAX_REPEATS = 100_000
_MAX_CELLS = 2_000_000
_MAX_SHOWN_CELLS = 10_000
_ITEM_SIZE = 16
_SHORT_TEXT = 1000
_KEPT_OF_CUT = 10_000

# Stands for the items of a collection that were not kept.
LEFT_OUT = object()
DESCRIPTION = "_description"  # The field in which a `Described` has its encoded form.

_SEQUENCES: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset", deque: "deque"}
_OF_TAGS = (TAG, "class", "bases", "names", "form", "digest", "unset")
_TRUTH = ("__bool__", "__len__")
_SAFE_REPR = {"numpy", "pandas", "torch", "fractions", "ipaddress", "re", "pydantic", "builtins"}
# Keys that give a model request or one of our own lines its shape, whatever fields the user masks.
_STRUCTURE = {"name", "id", "type", "role", "content", "text", "model", "input", "output", "data"}
_STRUCTURE |= {"status", "message", "body", "arguments", "path", "host", "token", "value", "to"}
_STRUCTURE |= {"description", "title", "source", "target", "kind", "from", "group", "error"}
_USER_DATA = {"input", "args", "arguments", "response", "value", "before", "payload", "context"}


class Detail(IntEnum):
    """What a value is kept for. Each level keeps what those before it do."""

    SHOWN = 0
    MATCHED = 1  # An opaque object has a digest of its content.
    SERVED = 2  # Large arrays and exceptions are whole.
    # An opaque object has its text, which a framework is about to show the model. Otherwise only
    # its class is named, since `repr` can have effects.
    DESCRIBED = 3


class Encoder:
    """Encodes the fields of one line. `size` is about how many bytes they take."""

    __slots__ = (
        "_depth",
        "_limit",
        "_lists",
        "_masker",
        "_repeats",
        "_seen",
        "detail",
        "size",
        "was_cut",
    )

    def __init__(
        self,
        masker: Masker,
        detail: Detail = Detail.SHOWN,
        limit: int = MAX_VALUE_SIZE,
        lists: LongLists | None = None,
    ) -> None:
        self._masker, self._limit, self._lists = masker, limit, lists
        self.detail = detail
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
        if self.size + size > self._limit and size > _KEPT_OF_CUT:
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
        if len(copy) > 1 and type(copy[0]) in (str, bytes):
            copy = without_secrets(copy, self._masker)
        if len(copy) >= LONG_LIST and (grown := self._long_list(copy, ours)) is not None:
            return grown
        for item in copy:
            if self.size > self._limit:
                encoded.append(self._cut("", len(copy), "too many items"))
                break
            encoded.append(self.encode(item, ours))
        return encoded

    def _long_list(self, items: tuple[Any, ...], ours: bool) -> list[Any] | None:
        """What is served is never taken from an earlier list, whose tuples may have been lists."""
        lists, version = self._lists, self._masker.version
        if lists is None or self.detail >= Detail.SERVED:
            return None
        if (sighting := lists.look_up(items, (version, ours))) is None:
            return None
        first, known = self.encode(items[0], ours), sighting.known
        before = self.size
        self.size += known.sizes[-1] if known.sizes else 0
        for item in items[1 + len(known.encoded) :]:
            if self.size > self._limit:
                break
            known.encoded.append(self.encode(item, ours))
            known.sizes.append(self.size - before)
        if self.size > self._limit:
            return [first, *known.encoded, self._cut("", len(items), "too many items")]
        if not self.was_cut and self._masker.version == version:
            lists.remember(sighting, items)
        return [first, *known.encoded]

    def _mapping(self, mapping: Any, ours: bool = False) -> dict[str, Any]:
        masker, encoded, odd = self._masker, {}, []
        kinds, clean = masker.field_kinds, masker.clean
        for name, value in tuple(mapping.items()):
            if self.size > self._limit:
                encoded["…"] = self._cut("", len(mapping), "too many items")
                break
            if type(name) is not str:
                odd.append((self.encode(name), self.encode(value)))
                continue
            kind = kinds.get(name)
            if kind is None:
                kind = masker.field_kind(name)
            if kind and self._is_masked(mapping, name, value, kind, ours):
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

    def _is_masked(self, mapping: Any, name: str, value: Any, kind: str, ours: bool) -> bool:
        if kind == "secret" and name in RECORD_VALUES:
            name = name_in(mapping)
        elif ours and name in _STRUCTURE:
            return False
        if kind == "field":
            return True
        secrecy = self._masker.secrecy(name)
        return bool(secrecy) and is_secret_field(name, value, secrecy)

    def _masked_field(self, value: Any, kind: str) -> Any:
        from unspool.values.masking.fields import is_schema, leaves

        if value is None or isinstance(value, bool) or is_schema(value):
            return self.encode(value)
        if isinstance(value, str) and (not value or value.startswith("[REDACTED:")):
            return self._text(value)
        self._masker.remember(leaves(value if type(value) is str else self.encode(value)), kind)
        return mask_of(kind)

    def _other(self, value: Any, kind: Any) -> Any:
        if kind in _SEQUENCES:
            limit = {"with": value.maxlen} if kind is deque and value.maxlen is not None else {}
            return {TAG: _SEQUENCES[kind], "v": self._items(value), **limit}
        if kind is bytes:
            return self._bytes(value)
        if value is LEFT_OUT:
            return self._cut("", None, "too many items")
        if kind is Encoded:
            return self._again(value)
        if issubclass(kind, Described):
            return self._masked_again(vars(value)[DESCRIPTION])
        name, shape = class_name(kind), shape_of(kind)
        if issubclass(kind, Enum):
            return {TAG: "enum", "class": name, "v": self.encode(value.value)}
        if issubclass(kind, BaseException):
            return self._error(value, name)
        if shape.read is not None:
            return self._library(value, name, shape.read) or self._opaque(value, kind, name)
        if shape.is_data:
            return self._object(value, kind, name)
        if standard := standard_form(value, kind):
            return standard | {"v": self.encode(standard["v"])}
        if kind in (bytearray, memoryview):
            return {TAG: "subclass", "class": name, "v": self._bytes(bytes(value))}
        if kind is MappingProxyType:
            return {TAG: "mapping", "class": name, "v": self._mapping(value)}
        if shape.base is not None:
            return self._subclass(value, name, shape.base)
        return self._opaque(value, kind, name)

    def _again(self, earlier: Encoded) -> Any:
        self.size += earlier.size
        self.was_cut |= earlier.was_cut
        is_current = earlier.rules == (self._masker, self._masker.version)
        return earlier.value if is_current else self._masked_again(earlier.value)

    def _masked_again(self, encoded: Any) -> Any:
        """A secret that was learned since may stand in it."""
        if type(encoded) is list:
            return [self._masked_again(item) for item in encoded]
        if type(encoded) is not dict:
            return self._masker.mask(encoded) if type(encoded) is str else encoded
        if encoded.get(TAG) == "bytes":
            return _base64(self._masker.mask_bytes(binascii.a2b_base64(encoded["v"])))
        ours = _OF_TAGS if TAG in encoded else ()
        return {n: item if n in ours else self._masked_again(item) for n, item in encoded.items()}

    def _subclass(self, value: Any, name: str, base: Any) -> dict[str, Any]:
        if base is dict:
            # An ordered dict keeps an order of its own.
            items = (
                OrderedDict.items(value) if isinstance(value, OrderedDict) else dict.items(value)
            )
            encoded = {TAG: "mapping", "class": name, "v": self._mapping(dict(items))}
        else:
            encoded = {TAG: "subclass", "class": name, "v": self.encode(as_built_in(value, base))}
        if base is dict and getattr(value, "__dict__", None) is value:
            return encoded | {"fields": "items"}
        # A method that was cached on the object, as in SQLAlchemy's column names, is no data.
        found = fields_of(value).items()
        fields = {key: item for key, item in found if not (callable(item) and hasattr(base, key))}
        if fields.get("default_factory", False) is None:
            del fields["default_factory"]
        return encoded | {"fields": self._mapping(fields)} if fields else encoded

    def _library(self, value: Any, name: str, read: Any) -> dict[str, Any] | None:
        try:
            most = _MAX_CELLS if self.detail >= Detail.SERVED else _MAX_SHOWN_CELLS
            parts = read(value) if cells_in(value) <= most else None
        except Exception as error:
            pass_on_interrupt(error)
            return None
        if parts is None:
            return None
        encoded = {TAG: "library", "class": name, "form": parts.form, "v": self.encode(parts.plain)}
        return encoded if parts.more is None else encoded | {"with": self.encode(parts.more)}

    def _error(self, error: BaseException, name: str) -> dict[str, Any]:
        encoded = {TAG: "error", "class": name, "v": self._text(message_of(error, repr))}
        encoded["message"] = self._text(message_of(error))
        if self.detail >= Detail.SERVED:
            encoded["bases"] = [class_name(base) for base in type(error).__mro__[1:-3]]
            parts = parts_of(error, lambda other: self._seen.get(id(other)) is other)
            encoded |= {part: self.encode(value) for part, value in parts.items()}
        return encoded

    def _bytes(self, data: bytes) -> dict[str, Any]:
        if self.size + len(data) > self._limit:
            return self._cut("", len(data), "too large")
        self.size += len(data)
        return _base64(self._masker.mask_bytes(data))

    def _object(self, value: Any, kind: type, name: str) -> dict[str, Any]:
        fields = fields_of(value)
        encoded = {TAG: "object", "class": name, "v": self._mapping(fields)}
        # `model_dump(exclude_unset=True)` must give the same in a replay.
        if is_model(kind) and (unset := fields.keys() - value.__pydantic_fields_set__):
            encoded["unset"] = " ".join(sorted(unset))
        if is_model(kind) and (private := getattr(value, "__pydantic_private__", None)):
            encoded["fields"] = self._mapping(private)
        return encoded

    def _opaque(self, value: Any, kind: type, name: str) -> dict[str, Any]:
        encoded: dict[str, Any] = {TAG: "opaque", "class": name, "v": f"<{kind.__qualname__}>"}
        describes = self.detail is Detail.DESCRIBED
        if issubclass(kind, type):
            encoded["names"] = class_name(value)
        if describes or str(kind.__module__).partition(".")[0] in _SAFE_REPR:
            text = message_of(value, str if describes and self._depth == 1 else repr)
            if text and (describes or " at 0x" not in text):
                encoded["v"] = self._text(text)
        if self.detail >= Detail.SERVED and not any(hasattr(kind, name) for name in _TRUTH):
            encoded["true"] = True
        if self.detail >= Detail.MATCHED:
            with ignored(Exception):
                if (content := content_of(value)) is not None:
                    inner = Encoder(self._masker, Detail.SHOWN, DIGESTED_SIZE)
                    encoded["digest"] = digests_of(inner.encode(content))[0]
        return encoded


class Described:
    """In a replay, it stands in for an object, and is encoded as that was."""


class Encoded:
    """A value as it is now, for a line that is written later."""

    __slots__ = ("rules", "size", "value", "was_cut")

    def __init__(
        self, value: Any, masker: Masker, detail: Detail, limit: int = MAX_VALUE_SIZE
    ) -> None:
        encoder = Encoder(masker, detail, limit)
        self.rules: tuple[Masker, int] = (masker, masker.version)
        self.value = encoder.encode(value)
        self.size, self.was_cut = encoder.size, encoder.was_cut


def _base64(data: bytes) -> dict[str, Any]:
    return {TAG: "bytes", "v": binascii.b2a_base64(data, newline=False).decode()}
