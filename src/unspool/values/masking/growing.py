"""Mask a text that arrives in pieces, holding back only what could be the start of a secret."""

from __future__ import annotations

import re

from unspool.values.masking.findings import REACH
from unspool.values.masking.masker import Masker
from unspool.values.masking.secrets import LEAD_INS
from unspool.values.masking.words import LOWER_CASE

_PATTERN_CHARS = 256
_PATIENT_ABOVE = 4096
_NUMBER_CHARS = 60
_LABEL_CHARS = 32

# These are matched on the reversed text, so that they cost only what they hold back.
_WORD = re.compile(r"[\x1b!#-&(-+\--\\^-z|~\u00c0-\u024f]*")
_SPACED_NUMBER = re.compile(r"[\dA-Z ().+/-]{0,48}\d[\w+(]{0,8}")


class GrowingText:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._pieces: list[str] = []
        self._size = 0
        self._held = 0

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._size += len(piece)

    def take(self, *, final: bool) -> str:
        """The masked text that is safe to write now."""
        # A long held text is looked at again only when it has doubled, which keeps time linear.
        waiting = self._size < (2 * self._held if self._held > _PATIENT_ABOVE else self._held + 1)
        if not final and waiting:
            return ""
        text = "".join(self._pieces)
        safe = len(text) if final else self._safe_length(text)
        self._pieces = [text[safe:]]
        self._size = self._held = len(text) - safe
        return self._masker.mask(text[:safe]) if safe else ""

    def _safe_length(self, text: str) -> int:
        masker = self._masker
        if masker.function or (masker.fields and text.lstrip().startswith(("{", "["))):
            return 0
        safe = len(text) - (_PATTERN_CHARS if masker.patterns else 0)
        for value in masker.values:
            safe = min(safe, _start_of_unfinished(text, value))
        safe = self._word_start(text, max(0, safe))
        near = max(0, safe - REACH)
        lower = text[near:].encode("ascii", "replace").translate(LOWER_CASE)
        if lead_ins := LEAD_INS.found_in(lower):
            first = near + min(lower.find(word.encode()) for word in lead_ins)
            safe = self._word_start(text, min(safe, first))
        # The word before may be part of a name, as in `API key`.
        if text[safe - 1 : safe] == " ":
            safe = _before_word(text, safe - 1)
        # A finding is written together with what showed it to be one, and with its neighbours.
        for start, end, _ in sorted(masker.find(text), reverse=True):
            if start - REACH < safe <= end + REACH:
                safe = self._word_start(text, max(0, min(safe, start - REACH)))
        return safe

    def _word_start(self, text: str, end: int) -> int:
        """Step back over the last word, or over a number and its label."""
        start = _before_word(text, end)
        if self._masker.pii:
            number = _SPACED_NUMBER.match(text[max(0, start - _NUMBER_CHARS) : start][::-1])
            start = max(0, start - (number.end() if number else 0) - _LABEL_CHARS)
            start = _before_word(text, start)
        return start


def _before_word(text: str, end: int) -> int:
    while end:
        backwards = text[max(0, end - REACH) : end][::-1]
        length = _WORD.match(backwards).end()  # type: ignore[union-attr]
        end -= length
        if length < len(backwards):
            break
    return end


def _start_of_unfinished(text: str, value: str) -> int:
    start = max(0, len(text) - len(value)) - 1
    while (start := text.find(value[0], start + 1)) >= 0:
        if value.startswith(text[start:]):
            return start
    return len(text)
