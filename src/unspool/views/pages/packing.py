"""Many answers in one table, each value once, so that a single file grows linearly with turns.

ui/src/data/unpack.ts reads it. An entry is one of:

    ["v", value]                 a value as it is
    ["o", keys, values]          an object, from the two lists at these indexes
    ["l", earlier, last]         a list: the list at `earlier`, and one more item
    ["s", base, keep, add]       a text: the start of the text at `base`, and more
"""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b
from os.path import commonprefix
from typing import Any

import msgspec

from unspool.views.pages.encoding import encode, tamed

# Taking apart a shorter or deeper value would save nothing.
_SHORT = 200
_DEEPEST = 12
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Table:
    """Values stay encoded until they prove new, so a repeated history costs little."""

    def __init__(self) -> None:
        self.entries: list[tuple[Any, ...]] = []
        self._places: dict[object, int] = {}
        self._texts: dict[str, tuple[int, str]] = {}
        self._empty_list = self.add_whole([])

    def add(self, value: Any) -> int:
        """Add a value, and give its index."""
        try:
            return self._add(encode(value), 0)
        except RecursionError:
            return self._add(encode(tamed(value)), 0)

    def add_whole(self, value: Any) -> int:
        """Add a value that shares nothing with others."""
        return self._append(("v", msgspec.Raw(encode(value))))

    def _add(self, json: bytes, depth: int) -> int:
        key = json if len(json) <= _SHORT else blake2b(json, digest_size=16).hexdigest()
        if key not in self._places:
            self._places[key] = self._taken_apart(json, depth)
        return self._places[key]

    def _taken_apart(self, json: bytes, depth: int) -> int:
        if len(json) <= _SHORT or depth > _DEEPEST or json[0] not in b'"[{':
            return self._append(("v", msgspec.Raw(json)))
        if json.startswith(b'"'):
            return self._text(msgspec.json.decode(json))
        if json.startswith(b"["):
            return self._list(_items(json), depth)
        fields = _fields(json)
        return self._append(("o", self.add(list(fields)), self._list(fields.values(), depth)))

    def _list(self, items: Iterable[msgspec.Raw], depth: int) -> int:
        place = self._empty_list
        for item in items:
            link = "l", place, self._add(bytes(item), depth + 1)
            place = self._places.get(link) or self._places.setdefault(link, self._append(link))
        return place

    def _text(self, text: str) -> int:
        start = text[:_SHORT]
        if start in self._texts:
            base, earlier = self._texts[start]
            shared = earlier if text.startswith(earlier) else commonprefix([earlier, text])
            keep = len(shared.encode("utf-16-le")) // 2  # JavaScript counts UTF-16 units.
            place = self._append(("s", base, keep, text[len(shared) :]))
        else:
            place = self.add_whole(text)
        self._texts[start] = place, text
        return place

    def _append(self, entry: tuple[Any, ...]) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1
