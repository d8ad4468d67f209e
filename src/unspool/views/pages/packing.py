"""Many answers in one table, each value once, so that a single file grows linearly with turns.

ui/src/data/unpack.ts reads it. An entry is one of:

    ["v", value]                 a value as it is
    ["o", keys, values]          an object, from the two lists at these indexes
    ["l", earlier, last]         a list: the list at `earlier`, and one more item
    ["s", base, keep, add]       a text: the start of the text at `base`, and more
"""

from __future__ import annotations

from os.path import commonprefix
from typing import Any

_LONG_TEXT = 200


class Table:
    def __init__(self) -> None:
        self.entries: list[tuple[Any, ...]] = []
        self._places: dict[Any, int] = {}
        self._texts: dict[str, tuple[int, str]] = {}
        self._empty_list = self.add_whole([])

    def add_whole(self, value: Any) -> int:
        """Add a value that shares nothing with others."""
        self.entries.append(("v", value))
        return len(self.entries) - 1

    def add(self, value: Any) -> int:
        """Add plain JSON, and give its index."""
        if isinstance(value, dict):
            return self._entry(("o", self.add(list(value)), self.add(list(value.values()))))
        if isinstance(value, list):
            place = self._empty_list
            for item in value:
                place = self._entry(("l", place, self.add(item)))
            return place
        key = type(value), value  # 1, 1.0 and True are equal, but do not read the same.
        if key not in self._places:
            long = isinstance(value, str) and len(value) > _LONG_TEXT
            self._places[key] = self._long_text(value) if long else self.add_whole(value)
        return self._places[key]

    def _entry(self, entry: tuple[Any, ...]) -> int:
        place = self._places.setdefault(entry, len(self.entries))
        if place == len(self.entries):
            self.entries.append(entry)
        return place

    def _long_text(self, text: str) -> int:
        start = text[:_LONG_TEXT]
        if start in self._texts:
            base, earlier = self._texts[start]
            shared = earlier if text.startswith(earlier) else commonprefix([earlier, text])  # noqa: RUF071
            # JavaScript counts UTF-16 units.
            keep = len(shared.encode("utf-16-le")) // 2
            place = self._entry(("s", base, keep, text[len(shared) :]))
        else:
            place = self.add_whole(text)
        self._texts[start] = place, text
        return place
