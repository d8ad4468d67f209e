"""Mask a text that arrives in pieces, holding back only what could be the start of a secret."""

from __future__ import annotations

import re

from unspool.recorder.masking.masker import Masker

_PATTERN_CHARS = 256
_PATIENT_ABOVE = 4096

# These are matched on the reversed text, so that they cost only what they hold back.
_WORD = re.compile(r"[!#-&(-+\--Z\\^-z|~\u00c0-\u024f]*")
_SPACED_NUMBER = re.compile(r"[\dA-Z ().+/-]{0,48}\d[\w+(]{0,8}")
_LEAD_IN = re.compile(
    r"(?i)[\s\"'\\]{0,12}(?:(?:reraeb|cisab|nekot)[\s\"'\\]{0,4})?(?:[:=][\s\"'\\]{0,6}[\w-]{0,40}"
    r"[\"'\\]{0,4})?|"
)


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
        if (header := text.find("-----BEGIN", max(0, len(text) - 60))) >= 0:
            safe = min(safe, header)
        safe = self._before_context(text, max(0, safe))
        for start, end, _ in sorted(masker.find(text), reverse=True):
            if end >= safe:
                safe = self._before_context(text, min(safe, start))
        return safe

    def _before_context(self, text: str, safe: int) -> int:
        """Step back over the last word, and over what tells the rules that it is a secret."""
        backwards = text[:safe][::-1]
        held = _WORD.match(backwards).end()  # type: ignore[union-attr]
        if self._masker.pii:
            number = _SPACED_NUMBER.match(backwards, held)
            held = (number.end() if number else held) + 32  # A label may precede a number.
            held = _WORD.match(backwards, held).end()  # type: ignore[union-attr]
        lead_in = _LEAD_IN.match(backwards, held)
        if lead_in and lead_in[0].strip():
            held = _WORD.match(backwards, lead_in.end()).end()  # type: ignore[union-attr]
        return max(0, safe - held)


def _start_of_unfinished(text: str, value: str) -> int:
    start = max(0, len(text) - len(value)) - 1
    while (start := text.find(value[0], start + 1)) >= 0:
        if value.startswith(text[start:]):
            return start
    return len(text)
