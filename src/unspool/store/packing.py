"""Store each large value once, and a grown one as its predecessor plus what is new."""

from __future__ import annotations

import os
from itertools import islice
from typing import Any

from unspool.model.events import REF, TAG
from unspool.store import encoding

MIN_BYTES = 128
_FEW = 3
_HEAD_CHARS = 64
_MAX_KNOWN = 200_000
_MAX_TEXTS = 64
_MAX_TEXT_CHARS = 1 << 21


class Packer:
    """One per writer. `pack` gives what stands for a value, and adds `value` lines to `out`."""

    def __init__(self) -> None:
        self._prefix = os.urandom(3).hex()
        self._count = 0
        # The hash of a text, or of the first items of a list or object: (id, size, first item).
        self._known: dict[int, tuple[str, int, int]] = {}
        self._texts: dict[str, tuple[str, str]] = {}

    def pack(self, value: Any, out: list[bytes]) -> Any:
        kind = type(value)
        if kind is str:
            return value if len(value) < MIN_BYTES else self._text(value, out)
        if kind is list and value:
            return self._list(value, out)
        if kind is dict and value:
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
            keep = _common_length(earlier[1], text)
            if keep >= MIN_BYTES:
                stored = {REF: earlier[0], "keep": keep, "add": text[keep:]}  # type: ignore[assignment]
        id = self._store(encoding.encode(stored), out)
        self._known[hash(text)] = (id, 0, 0)
        if len(text) <= _MAX_TEXT_CHARS:
            self._texts[head] = (id, text)
            if len(self._texts) > _MAX_TEXTS:
                del self._texts[next(iter(self._texts))]
        return {REF: id}

    def _list(self, items: list[Any], out: list[bytes]) -> Any:
        parts = [encoding.encode(item) for item in items]
        if sum(map(len, parts)) < MIN_BYTES:
            return items
        # The first item is left out of the hashes: a system prompt may change on every turn.
        first = hash(parts[0])
        keys = [first, *_rolling(parts[1:], 1)]
        keep, known = self._longest_known(keys, parts, 0 if len(parts) == 1 else 1)
        added = [self._child(item, part, out) for item, part in zip(items[keep:], parts[keep:])]  # noqa: B905
        packed: Any = added
        if known:
            if not added and known[1:] == (keep, first):
                return {REF: known[0]}
            packed = {REF: known[0], "keep": keep, "add": added}
            if known[2] != first:
                packed["first"] = self._child(items[0], parts[0], out)
        return self._remember(packed, keys, first, out)

    def _few(self, fields: dict[str, Any], out: list[bytes]) -> Any:
        """Too few fields to share some with a predecessor, so only their packed form is hashed."""
        packed = fields.copy()
        for name, value in fields.items():
            if type(value) is not str:
                packed[name] = self.pack(value, out)
            elif len(value) >= MIN_BYTES:
                packed[name] = self._text(value, out)
        if len(data := encoding.encode(packed)) < MIN_BYTES:
            return packed
        if (known := self._known.get(key := hash((3, data)))) is None:
            known = self._known[key] = (self._store(data, out), 0, 0)
        return {REF: known[0]}

    def _object(self, fields: dict[str, Any], out: list[bytes]) -> Any:
        parts = [encoding.encode(field) for field in fields.items()]
        if sum(map(len, parts)) < MIN_BYTES:
            return fields
        keys = _rolling(parts, 2)
        # A typed value is read as one piece, so it is never split.
        keep, known = self._longest_known(keys, parts, len(parts) - 1 if TAG in fields else 0)
        if known and keep == known[1] == len(parts):
            return {REF: known[0]}
        rest = islice(zip(fields.items(), parts, strict=True), keep, None)
        added = {name: self._child(value, part, out) for (name, value), part in rest}
        packed = {REF: known[0], "keep": keep, "add": added} if known else added
        return self._remember(packed, keys, 0, out)

    def _child(self, value: Any, part: bytes, out: list[bytes]) -> Any:
        return value if len(part) < MIN_BYTES else self.pack(value, out)

    def _longest_known(
        self, keys: list[int], parts: list[bytes], lowest: int
    ) -> tuple[int, tuple[str, int, int] | None]:
        for index in range(len(keys) - 1, lowest - 1, -1):
            if known := self._known.get(keys[index]):
                worthwhile = sum(map(len, parts[: index + 1])) >= MIN_BYTES // 2
                return (index + 1, known) if worthwhile else (0, None)
        return 0, None

    def _remember(self, packed: Any, keys: list[int], first: int, out: list[bytes]) -> Any:
        data = encoding.encode(packed)
        if len(data) < MIN_BYTES:
            return packed
        id = self._store(data, out)
        self._known.update(dict.fromkeys(keys[-_MAX_KNOWN // 4 :], (id, len(keys), first)))
        return {REF: id}


def _rolling(parts: list[bytes], seed: int) -> list[int]:
    return [seed := hash((seed, part)) for part in parts]


def _common_length(old: str, new: str) -> int:
    if new.startswith(old):
        return len(old)
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        if new.startswith(old[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low
