"""Pair a name that the program made up in this run with the one that it made up then.

A name that was not seen to be made can be told only where it is the key of a read.
"""

from __future__ import annotations

import os
from collections.abc import Callable

from unspool.playback.ledger import Ledger, Tolerated
from unspool.playback.tape import Tape

# How much of two names has to differ. `user-1` and `user-2` are two users, and so are Ann and Bob.
_RANDOM_WITH_DIGITS = 3
_RANDOM_LETTERS = 8


class FreshNames:
    def __init__(self, tape: Callable[[], Tape], ledger: Ledger) -> None:
        self._tape, self._ledger = tape, ledger
        self._unpaired: dict[str, dict[str, None]] = {}
        self._pairs: dict[tuple[str, str], str] = {}

    def recorded(self, read: str, name: str) -> str:
        """What the `id` was in the recording's reads of this kind."""
        with self._ledger.locked():
            if (read, name) not in self._pairs:
                self._pairs[read, name] = self._pair(read, name)
        return self._pairs[read, name]

    def _pair(self, read: str, name: str) -> str:
        if read not in self._unpaired:
            tape = self._tape()
            keys = (tape.request(e) for e in tape.entries if (e.kind, e.name) == ("read", read))
            ids = (key.get("id") for key in keys if isinstance(key, dict))
            self._unpaired[read] = dict.fromkeys(id for id in ids if isinstance(id, str))
        unpaired = self._unpaired[read]
        found = name
        if name not in unpaired:
            found = next((other for other in unpaired if _differ_by_chance(other, name)), name)
        unpaired.pop(found, None)
        if found != name:
            self._ledger.add(Tolerated(f"the id of a {read}", "unproven", found, name))
        return found


def _differ_by_chance(one: str, other: str) -> bool:
    start = len(os.path.commonprefix([one, other]))
    end = len(os.path.commonprefix([one[start:][::-1], other[start:][::-1]]))
    middles = [name[start : len(name) - end] for name in (one, other)]
    if any(character.isdigit() for character in "".join(middles)):
        return min(map(len, middles)) >= _RANDOM_WITH_DIGITS
    return len(one) == len(other) and len(middles[0]) >= _RANDOM_LETTERS
