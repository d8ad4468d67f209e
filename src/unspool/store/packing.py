"""Store each large value once, and a grown one as its predecessor plus what is new."""

from __future__ import annotations

import os
from itertools import compress, count, islice
from operator import is_not
from typing import Any

from unspool.model.events import REF, TAG
from unspool.model.sequences import shared_start
from unspool.store.encoding import json_encoder

MIN_BYTES = 128
LONG_LIST = 16
_FEW, _MANY = 3, 50
_LIGHTENED_DEPTH = 3
_MAX_LISTS = 16
_HEAD_CHARS = 64
_MAX_KNOWN = 200_000
_MAX_TEXTS = 64
_MAX_TEXT_CHARS = 1 << 21


class Packer:
    """One per writer. `pack` gives what stands for a value, and adds `value` lines to `out`."""

    def __init__(self) -> None:
        self._encode = json_encoder()
        self._prefix = os.urandom(3).hex()
        self._count = 0
        # The hash of a text, or of the first items of a list or object: (id, size, first item).
        self._known: dict[int, tuple[str, int, int]] = {}
        self._texts: dict[str, tuple[str, str]] = {}
        # Recent long lists with their hashes and sizes, by the identity of their second item.
        self._lists: dict[int, tuple[list[Any], list[int], list[int]]] = {}

    def pack(self, value: Any, out: list[bytes]) -> Any:
        kind = type(value)
        if kind is str:
            return value if len(value) < MIN_BYTES else self._text(value, out)
        if kind is list and value:
            return self._list(value, out)
        if kind is dict and value and REF not in value:
            return self._object(value, out) if len(value) > _FEW else self._few(value, out)
        return value

    def _store(self, data: bytes, out: list[bytes]) -> str:
        if len(self._known) > _MAX_KNOWN:
            self._known.clear()
        self._count += 1
        id = f"{self._prefix}{self._count:x}"
        out += (b'{"type":"value","id":"', id.encode(), b'","data":', data, b"}\n")
        return id

    def _text(self, text: str, out: list[bytes]) -> Any:
        if known := self._known.get(hash(text)):
            return {REF: known[0]}
        head, stored = text[:_HEAD_CHARS], text
        if earlier := self._texts.pop(head, None):
            keep = shared_start(earlier[1], text)
            if keep >= MIN_BYTES:
                stored = {REF: earlier[0], "keep": keep, "add": text[keep:]}  # type: ignore[assignment]
        id = self._store(self._encode(stored), out)
        self._known[hash(text)] = (id, 0, 0)
        if len(text) <= _MAX_TEXT_CHARS:
            self._texts[head] = (id, text)
            if len(self._texts) > _MAX_TEXTS:
                del self._texts[next(iter(self._texts))]
        return {REF: id}

    def _list(self, items: list[Any], out: list[bytes]) -> Any:
        keys, sizes = self._hashed(items)
        if len(items) < MIN_BYTES and sum(sizes) < MIN_BYTES:
            return items
        first = keys[0]
        keep, known = self._longest_known(keys, sizes, 0 if len(items) == 1 else 1)
        added = [self._child(*each, out) for each in zip(items[keep:], sizes[keep:], strict=True)]
        packed: Any = added
        if known:
            if not added and known[1:] == (keep, first):
                return {REF: known[0]}
            packed = {REF: known[0], "keep": keep, "add": added}
            if known[2] != first:
                packed["first"] = self._child(items[0], sizes[0], out)
        return self._remember(packed, keys, keep, first, out)

    def _hashed(self, items: list[Any]) -> tuple[list[int], list[int]]:
        """For each item, the hash of the list up to there, and its size.

        The first item is left out of the later hashes: a system prompt may change on every turn.
        """
        part = self._encode(items[0])
        keys, sizes = [hash(part)], [len(part)]
        is_long = len(items) >= LONG_LIST
        if is_long and (earlier := self._lists.pop(id(items[1]), None)):
            # The encoder gives the very same objects for the items that it has met before.
            others = compress(count(1), map(is_not, items[1:], earlier[0][1:]))
            shared = next(others, min(len(items), len(earlier[0])))
            keys += earlier[1][1:shared]
            sizes += earlier[2][1:shared]
        parts = [self._encode(item) for item in items[len(keys) :]]
        keys += _rolling(parts, keys[-1] if len(keys) > 1 else 1)
        sizes += map(len, parts)
        if is_long:
            self._lists[id(items[1])] = items, keys, sizes
            if len(self._lists) > _MAX_LISTS:
                del self._lists[next(iter(self._lists))]
        return keys, sizes

    def _lightened(self, fields: dict[str, Any], out: list[bytes], depth: int) -> dict[str, Any]:
        """With its long lists packed, so that it can be hashed without encoding those again."""
        for name, value in fields.items():
            lighter = value
            if type(value) is list and len(value) >= LONG_LIST:
                lighter = self._list(value, out)
            elif type(value) is dict and depth and len(value) < _MANY and REF not in value:
                lighter = self._lightened(value, out, depth - 1)
            if lighter is not value:
                fields = fields | {name: lighter}
        return fields

    def _few(self, fields: dict[str, Any], out: list[bytes]) -> Any:
        """Too few fields to share some with a predecessor, so only their packed form is hashed."""
        packed = fields.copy()
        for name, value in fields.items():
            if type(value) is not str:
                packed[name] = self.pack(value, out)
            elif len(value) >= MIN_BYTES:
                packed[name] = self._text(value, out)
        if len(data := self._encode(packed)) < MIN_BYTES:
            return packed
        if (known := self._known.get(key := hash((3, data)))) is None:
            known = self._known[key] = (self._store(data, out), 0, 0)
        return {REF: known[0]}

    def _object(self, fields: dict[str, Any], out: list[bytes]) -> Any:
        if len(fields) < _MANY:
            fields = self._lightened(fields, out, _LIGHTENED_DEPTH)
        parts = list(map(self._encode, fields.items()))
        if sum(sizes := list(map(len, parts))) < MIN_BYTES:
            return fields
        keys = _rolling(parts, 2)
        # A typed value is read as one piece, so it is never split.
        keep, known = self._longest_known(keys, sizes, len(parts) - 1 if TAG in fields else 0)
        if known and keep == known[1] == len(parts):
            return {REF: known[0]}
        rest = islice(zip(fields.items(), sizes, strict=True), keep, None)
        added = {name: self._child(value, size, out) for (name, value), size in rest}
        packed = {REF: known[0], "keep": keep, "add": added} if known else added
        return self._remember(packed, keys, keep, 0, out)

    def _child(self, value: Any, size: int, out: list[bytes]) -> Any:
        return value if size < MIN_BYTES else self.pack(value, out)

    def _longest_known(
        self, keys: list[int], sizes: list[int], lowest: int
    ) -> tuple[int, tuple[str, int, int] | None]:
        for index in range(len(keys) - 1, lowest - 1, -1):
            if known := self._known.get(keys[index]):
                worthwhile = sum(sizes[: min(index + 1, MIN_BYTES)]) >= MIN_BYTES // 2
                return (index + 1, known) if worthwhile else (0, None)
        return 0, None

    def _remember(
        self, packed: Any, keys: list[int], keep: int, first: int, out: list[bytes]
    ) -> Any:
        data = self._encode(packed)
        if len(data) < MIN_BYTES:
            return packed
        id = self._store(data, out)
        # The earlier items of a long one stay known by the value that first held them.
        new = keys[max(0, keep - LONG_LIST) :][-_MAX_KNOWN // 4 :]
        self._known.update(dict.fromkeys(new, (id, len(keys), first)))
        return {REF: id}


def _rolling(parts: list[bytes], seed: int) -> list[int]:
    return [seed := hash((seed, part)) for part in parts]
