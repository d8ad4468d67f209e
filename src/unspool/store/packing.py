"""Store each large value once, and a grown one as its predecessor plus what is new."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import count
from typing import Any

from unspool.model.events import REF
from unspool.model.sequences import shared_start
from unspool.store.encoding import json_encoder

MIN_BYTES = 128
_REUSED_ITEMS = 16
_HEAD_CHARS = 64
_MAX_KNOWN = 200_000
_MAX_TEXTS = 64
_MAX_TEXT_CHARS = 1 << 21

# The id of a stored value and, for a list or an object, its length and the hash of its first item.
Stored = tuple[str, int, int]


class Packer:
    """What one writer has stored, by hash. A list is known by the hash of each of its starts."""

    def __init__(self) -> None:
        self.encode = json_encoder()
        self.known: dict[int, Stored] = {}
        self.texts: dict[str, tuple[str, str]] = {}  # Recent ones with their ids, by their start.
        self.numbers = count(1)
        self.take_new_ids()

    def take_new_ids(self) -> None:
        """A forked copy must not use those of its parent."""
        self.prefix = os.urandom(3).hex()


class Draft:
    """The values that one line is the first to hold. Others refer to them only after `keep`.

    So a line that is not written, or is made again with more masks, leaves nothing behind.
    """

    __slots__ = ("_known", "_packer", "_texts", "lines", "when_kept")

    def __init__(self, packer: Packer) -> None:
        self._packer = packer
        self._known: dict[int, Stored] = {}
        self._texts: dict[str, tuple[str, str]] = {}
        self.lines: list[bytes] = []
        self.when_kept: list[Callable[[], None]] = []

    def keep(self) -> None:
        known, texts = self._packer.known, self._packer.texts
        if len(known) > _MAX_KNOWN:
            known.clear()
        known.update(self._known)
        for head, text in self._texts.items():
            texts.pop(head, None)
            texts[head] = text
            if len(texts) > _MAX_TEXTS:
                del texts[next(iter(texts))]
        for remember in self.when_kept:
            remember()

    def earlier_text(self, text: str) -> tuple[str, str, int]:
        """The id and the content of a stored text that begins alike, and how far it does."""
        if earlier := self._packer.texts.get(text[:_HEAD_CHARS]):
            return *earlier, shared_start(earlier[1], text)
        return "", "", 0

    def text(self, text: str) -> dict[str, str]:
        key = hash(text) + len(text)  # Wide and narrow characters may share their bytes.
        if stored := self._packer.known.get(key) or self._known.get(key):
            return {REF: stored[0]}
        base, _, keep = self.earlier_text(text)
        data = {REF: base, "keep": keep, "add": text[keep:]} if keep >= MIN_BYTES else text
        id = self._store(self._packer.encode(data))
        self._known[key] = id, 0, 0
        if len(text) <= _MAX_TEXT_CHARS:
            self._texts[text[:_HEAD_CHARS]] = id, text
        return {REF: id}

    def whole(self, value: Any) -> dict[str, str]:
        """For a list or an object whose own large parts are packed already."""
        data = self._packer.encode(value)
        key = ~hash(data)  # A text may have the hash of its bytes.
        if (stored := self._packer.known.get(key) or self._known.get(key)) is None:
            stored = self._known[key] = self._store(data), 0, 0
        return {REF: stored[0]}

    def grown(self, items: list[Any], hashes: list[int], *, pairs: bool) -> dict[str, str]:
        """For a long list, or the `pairs` of a long object.

        `hashes` stand for the items from the second up to each later one, as a system prompt may
        change on every turn. It holds those that are known, and is filled up here.
        """
        encode, known = self._packer.encode, self._packer.known
        last = hashes[-1] if hashes else 0
        hashes += [last := hash((last, encode(item))) for item in items[1 + len(hashes) :]]
        first = hash(encode(items[0]))
        seed = first if pairs else 0  # Only a list's first item can be replaced.
        keep, base = 0, None
        for at in range(len(hashes) - 1, -1, -1):
            if base := known.get(hashes[at] ^ seed) or self._known.get(hashes[at] ^ seed):
                keep = at + 2
                break
        if base and base[1:] == (keep, first) and keep == len(items):
            return {REF: base[0]}
        data: Any = dict(items[keep:]) if pairs else items[keep:]
        if base:
            data = {REF: base[0], "keep": keep, "add": data}
            if base[2] != first:
                data["first"] = items[0]
        stored = self._store(encode(data)), len(items), first
        # The earlier items of a long one stay known by the value that first held them.
        for key in hashes[max(0, keep - _REUSED_ITEMS, len(hashes) - _MAX_KNOWN // 4) :]:
            self._known[key ^ seed] = stored
        return {REF: stored[0]}

    def _store(self, data: bytes) -> str:
        id = f"{self._packer.prefix}{next(self._packer.numbers):x}"
        self.lines.append(b'{"type":"value","id":"%s","data":%s}\n' % (id.encode(), data))
        return id
