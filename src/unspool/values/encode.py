"""Encode any Python value as masked, typed JSON, without changing or consuming it."""

from __future__ import annotations

from collections import OrderedDict, deque
from enum import Enum
from types import MappingProxyType
from typing import Any

from unspool.model.events import REF, TAG
from unspool.model.interrupts import ignored, pass_on_interrupt
from unspool.values.containers import MAX_VALUE_SIZE, ContainerEncoder, Detail, typed_bytes
from unspool.values.digests import DIGESTED_SIZE, content_of, digests_of
from unspool.values.exceptions import message_of, parts_of
from unspool.values.library_types import cells_in
from unspool.values.masking.masker import Masker
from unspool.values.objects import class_name, fields_of, is_model, shape_of
from unspool.values.standard_types import as_built_in, standard_form

__all__ = ["MAX_VALUE_SIZE", "Detail"]

_MAX_CELLS = 2_000_000
_MAX_SHOWN_CELLS = 10_000
# Stands for the items of a collection that were not kept.
LEFT_OUT = object()
DESCRIPTION = "_description"  # The field in which a `Described` has its encoded form.
_SEQUENCES: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset", deque: "deque"}
_TRUTH = ("__bool__", "__len__")
_SAFE_REPR = {"numpy", "pandas", "torch", "fractions", "ipaddress", "re", "pydantic", "builtins"}


class Encoder(ContainerEncoder):
    """It adds every other type, each under its tag."""

    def _other(self, value: Any, kind: Any) -> Any:
        if kind in _SEQUENCES:
            limit = {"with": value.maxlen} if kind is deque and value.maxlen is not None else {}
            return {TAG: _SEQUENCES[kind], "v": self._items(value), **limit}
        if kind is bytes:
            return self._bytes(value)
        if value is LEFT_OUT:
            return self._cut("", None, "too many items")
        if kind is Reference:
            return {REF: value.id}
        if kind is Encoded:
            self.was_cut |= value.was_cut
            # A secret that was learned since may stand in it.
            return self.again(value.value, mask=value.rules != (self._masker, self._masker.version))
        if issubclass(kind, Described):
            return self.again(vars(value)[DESCRIPTION], mask=True)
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
        return typed_bytes(self._masker.mask_bytes(data))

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
                    encoded["digest"], _, varying = digests_of(inner.encode(content))
                    encoded |= {"varying": varying} if varying else {}
        return encoded


class Reference:
    """Stands for a `value` line that the caller has written itself."""

    def __init__(self, id: str) -> None:
        self.id = id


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
