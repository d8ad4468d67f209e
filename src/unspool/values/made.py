"""What this process was seen to draw by chance. Every recording loads this, so it is small."""

from __future__ import annotations

import time
from binascii import crc32
from collections import defaultdict
from collections.abc import Iterable

# Fewer digits than this are too often those of something else.
SHORTEST_PART = 6
# Letters alone, which no rule of masking takes for a phone number or a key.
_AS_LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")


def fingerprint(id: str) -> int:
    """The same for each spelling of a UUID, and too short to give it away."""
    return crc32(id.replace("-", "").lower().encode())


def packed(uuids: Iterable[int]) -> str:
    """Their fingerprints, as a run keeps them."""
    return " ".join([f"{crc32(b'%032x' % uuid):x}" for uuid in uuids]).translate(_AS_LETTERS)


def unpacked(text: str) -> set[int]:
    digits = text.translate({letter: digit for digit, letter in _AS_LETTERS.items()})
    return {int(word, 16) for word in digits.split() if not word.strip("0123456789abcdef")}


class Made:
    """The UUIDs and tokens of a replay, in hex. They stay in memory, as a token is a secret."""

    def __init__(self) -> None:
        self.since, self.clock_since = time.time(), time.monotonic()
        self.uuids: set[int] = set()  # Their fingerprints.
        self._by_end: dict[str, list[str]] = defaultdict(list)

    def add(self, digits: str, *, is_uuid: bool) -> None:
        if is_uuid:
            self.uuids.add(fingerprint(digits))
        self._by_end[digits[:SHORTEST_PART]].append(digits)
        self._by_end[digits[-SHORTEST_PART:]].append(digits)

    def has(self, id: str) -> bool:
        """Also the start or the end of one, as programs shorten them."""
        part = id.replace("-", "").lower()
        starts = self._by_end.get(part[:SHORTEST_PART], ())
        ends = self._by_end.get(part[-SHORTEST_PART:], ())
        return any(each.startswith(part) for each in starts) or any(
            each.endswith(part) for each in ends
        )


made_here = Made()
