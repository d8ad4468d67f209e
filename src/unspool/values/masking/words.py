"""Which of some words stand in a text, as fast as this machine can say."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

from unspool.model.interrupts import ignored

# Up to here, one search for any of the words is quicker than a search for each.
_SHORT_TEXT = 400
_RAREST_FIRST = b"zqxjkvbpygfwmucldrhsnioate "
# A zero would end the text for C.
LOWER_CASE = bytes(range(256)).lower().replace(b"\0", b"\1")


@cache
def _search() -> Callable[[bytes, bytes], object]:
    """C's own search looks at 16 bytes or more at once, and takes a fifth of Python's time."""
    with ignored(ImportError, OSError):
        import ctypes

        strstr = ctypes.PyDLL(None).strstr
        strstr.restype = ctypes.c_void_p
        return strstr
    return bytes.__contains__


def _pattern(word: bytes) -> bytes:
    """It begins at the word's rarest letter, since each letter that may begin a match is slow."""
    start = min(range(len(word)), key=lambda at: _RAREST_FIRST.find(word[at]))
    return b"%s(?<=%s)" % (re.escape(word[start:]), re.escape(word))


class Words:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = {word.encode(): word for word in words}
        self._any: Callable[[bytes], object] | None = None

    def found_in(self, lower: bytes) -> list[str]:
        """`lower` has gone through `LOWER_CASE`."""
        search: Callable[[bytes, bytes], object] = bytes.__contains__
        if len(lower) > _SHORT_TEXT:
            search = _search()
        else:
            self._any = self._any or re.compile(b"|".join(map(_pattern, self._words))).search
            if not self._any(lower):
                return []
        return [word for needle, word in self._words.items() if search(lower, needle)]
