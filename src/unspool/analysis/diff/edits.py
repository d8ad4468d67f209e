"""The places where two texts differ, each with the words around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate

from unspool.analysis.diff.align import gaps
from unspool.model.text import printable

SHORT = 120
_AROUND, _LONGEST = 40, 600
_SENTENCES = re.compile(r"(?<=\n)|(?<=[.!?] )")
_WORDS = re.compile(r"(?<=\s)(?=\S)")

# Where a stretch starts and ends in the first text, and in the second.
_Stretch = tuple[int, int, int, int]


def edits(a: str, b: str) -> list[tuple[str, str]]:
    """An excerpt of both texts for each edit. Edits that lie close together are one."""
    found: list[_Stretch] = []
    for sentences in _unequal(a, b, _SENTENCES, (0, len(a), 0, len(b))):
        for words in _unequal(a, b, _WORDS, sentences):
            if found and words[0] - found[-1][1] <= _AROUND:
                earlier = found.pop()
                words = earlier[0], words[1], earlier[2], words[3]
            found.append(words)
    changed = sum(a_end - a_start for a_start, a_end, _, _ in found)
    if changed > len(a) / 2:  # Written anew: what is left in common is chance.
        found = [(found[0][0], found[-1][1], found[0][2], found[-1][3])]
    return [_excerpts(a, b, stretch) for stretch in found]


def excerpt(text: str, start: int = 0, end: int = 0) -> str:
    """The stretch from `start` to `end`, with a little on both sides."""
    left = max(0, start - _AROUND) if len(text) > SHORT else 0
    right = min(max(end + _AROUND, left + SHORT), left + _LONGEST)
    shown = printable(text[left:right]).replace("\n", "\\n")
    return ("…" if left else "") + shown + ("…" if right < len(text) else "")


def _excerpts(a: str, b: str, stretch: _Stretch) -> tuple[str, str]:
    a_start, a_end, b_start, b_end = stretch
    while a_start < a_end and b_start < b_end and a[a_start] == b[b_start]:  # In a long word.
        a_start, b_start = a_start + 1, b_start + 1
    return excerpt(a, a_start, a_end), excerpt(b, b_start, b_end)


def _unequal(a: str, b: str, cuts: re.Pattern[str], within: _Stretch) -> Iterator[_Stretch]:
    a_start, a_end, b_start, b_end = within
    ours, theirs = cuts.split(a[a_start:a_end]), cuts.split(b[b_start:b_end])
    in_a = list(accumulate(map(len, ours), initial=a_start))
    in_b = list(accumulate(map(len, theirs), initial=b_start))
    for left, right in gaps(ours, theirs):
        yield in_a[left.start], in_a[left.stop], in_b[right.start], in_b[right.stop]
