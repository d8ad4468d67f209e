"""Pair the items of two sequences, in spite of insertions, removals and moves."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

Keys = Sequence[Hashable]
Pair = tuple[int, int]

# SequenceMatcher takes up to cubic time when keys repeat.
_LARGEST_EXACT_MATCH = 100 * 100


def align(levels: Sequence[tuple[Keys, Keys]], movable: int) -> tuple[dict[int, int], int]:
    """Map indexes of the first sequence to the second, and count the pairs that are out of order.

    Each level gives a key for every item of both, and is looser than the one before. It pairs what
    is left between the pairs so far. The first `movable` levels also pair items out of order.
    """
    size_a, size_b = len(levels[0][0]), len(levels[0][1])
    pairs: dict[int, int] = {}
    in_order: list[Pair] = [(-1, -1), (size_a, size_b)]
    for level, (a, b) in enumerate(levels):
        if len(pairs) == min(size_a, size_b):
            break
        taken = set(pairs.values())
        for (from_a, from_b), (to_a, to_b) in pairwise(sorted(in_order)):
            left = [i for i in range(from_a + 1, to_a) if i not in pairs]
            right = [j for j in range(from_b + 1, to_b) if j not in taken]
            for i, j in _in_order([a[i] for i in left], [b[j] for j in right]):
                pairs[left[i]] = right[j]
                in_order.append((left[i], right[j]))
        if level < movable:
            taken = set(pairs.values())
            left = [i for i in range(size_a) if i not in pairs]
            right = [j for j in range(size_b) if j not in taken]
            for i, j in _by_occurrence([a[i] for i in left], [b[j] for j in right]):
                pairs[left[i]] = right[j]
    return pairs, len(pairs) - (len(in_order) - 2)


def gaps(a: Keys, b: Keys) -> Iterator[tuple[range, range]]:
    """The stretches of both sequences that lie between what they have in common."""
    bounds = [(-1, -1), *_in_order(a, b), (len(a), len(b))]
    for (from_a, from_b), (to_a, to_b) in pairwise(bounds):
        if to_a - from_a > 1 or to_b - from_b > 1:
            yield range(from_a + 1, to_a), range(from_b + 1, to_b)


def _in_order(a: Keys, b: Keys) -> list[Pair]:
    shorter = min(len(a), len(b))
    head = next((i for i in range(shorter) if a[i] != b[i]), shorter)
    tail = next((i for i in range(shorter - head) if a[-1 - i] != b[-1 - i]), shorter - head)
    rest_a, rest_b = a[head : len(a) - tail], b[head : len(b) - tail]
    if not rest_a or not rest_b:
        middle = []
    elif len(rest_a) * len(rest_b) <= _LARGEST_EXACT_MATCH:
        blocks = SequenceMatcher(None, rest_a, rest_b, autojunk=False).get_matching_blocks()
        middle = [(i + step, j + step) for i, j, size in blocks for step in range(size)]
    else:
        middle = _longest_rising(_by_occurrence(rest_a, rest_b))
    return [
        *((i, i) for i in range(head)),
        *((i + head, j + head) for i, j in middle),
        *((len(a) - back, len(b) - back) for back in range(tail, 0, -1)),
    ]


def _by_occurrence(a: Keys, b: Keys) -> list[Pair]:
    """Pair the nth occurrence of each key with its nth occurrence on the other side."""
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for j, key in enumerate(b):
        places[key].append(j)
    return [(i, places[key].popleft()) for i, key in enumerate(a) if places.get(key)]


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """The most pairs whose second index rises with the first (patience sorting)."""
    tops: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        previous[pair] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [pair]
    found, last = [], tops[-1] if tops else None
    while last:
        found.append(last)
        last = previous[last]
    return found[::-1]
