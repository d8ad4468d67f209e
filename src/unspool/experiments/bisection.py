"""Find by bisection which pieces bring a decision about, although any one reply may be chance.

A call keeps the first so many pieces, which also keeps the provider's cache. Each reply makes
some places more likely to be the first one that suffices, and none is ever ruled out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from math import exp, lgamma, log

# Sends the request once without each set of pieces, and says which replies have the decision.
Ask = Callable[[Sequence[Collection[int]]], list[bool]]

_SURE, _LIKELY = 0.96, 0.3
# Until one place is likely, two calls go side by side, and cut the places in three.
_CUTS = (1 / 3, 2 / 3)
_ALMOST_NEVER = 0.002
# How often a reply has the decision, and how often not, as if that had been seen already.
_WITH_A_CAUSE, _WITHOUT_ONE = (12.0, 1.0), (1.0, 12.0)


class Bisection:
    """`found` back each other up: the decision stays while any one of them is there.

    Pieces outside `pool` are always kept. `needs_none` is the chance that those suffice.
    """

    def __init__(self, ask: Ask, pool: Sequence[int], needs_none: float) -> None:
        self.found: list[int] = []
        self.is_whole = False
        self._ask, self._pool, self._needs_none = ask, list(pool), needs_none
        self._replies: Counter[tuple[int, bool]] = Counter()  # By the number of pieces kept.

    def grow(self, most: int) -> None:
        """Until the decision goes without `found`, or those are more than `most`."""
        while not self.is_whole and len(self.found) <= most:
            enough = self._fewest_that_suffice()
            if 0 < enough <= len(self._pool):
                self.found.append(self._pool.pop(enough - 1))
                earlier = {key: n for key, n in self._replies.items() if key[0] < enough}
                self._replies = Counter(earlier)
            else:
                self.is_whole = True

    def reopen(self, repeated: int, calls: int) -> None:
        """The decision did not go after all."""
        everything = len(self._pool)
        self._replies.update({(everything, True): repeated, (everything, False): calls - repeated})
        self.is_whole = False

    def _fewest_that_suffice(self) -> int:
        """One more than there are, if not even all do."""
        while True:
            stretches = self._chances()
            chance, best = max((c, first) for first, last, c in stretches if first == last)
            if chance >= _SURE:
                return best
            shares = _CUTS if chance < _LIKELY else (0.5,)
            cuts = [min(_cut_at(stretches, share), len(self._pool)) for share in shares]
            replies = self._ask([{*self.found, *self._pool[cut:]} for cut in cuts])
            self._replies.update(zip(cuts, replies, strict=True))

    def _chances(self) -> list[tuple[int, int, float]]:
        """For each stretch between two cuts, the chance that the answer lies in it."""
        size, replies = len(self._pool), self._replies
        none, never = (_ALMOST_NEVER, 0.4) if self.found else (self._needs_none, _ALMOST_NEVER)
        with_it = Counter[bool]()
        for (_, repeats), count in replies.items():
            with_it[repeats] += count
        without = Counter[bool]()
        found = []
        for below, last in pairwise(sorted({-1, 0, size, size + 1, *(cut for cut, _ in replies)})):
            for repeats in (True, False):
                with_it[repeats] -= replies[below, repeats]
                without[repeats] += replies[below, repeats]
            ends = {0: none, size + 1: never}
            before = ends.get(last) or (1 - none - never) * (last - below) / size
            fit = _fit(_WITH_A_CAUSE, with_it) + _fit(_WITHOUT_ONE, without)
            found.append((below + 1, last, log(before) + fit))
        best = max(score for _, _, score in found)
        total = sum(exp(score - best) for _, _, score in found)
        return [(first, last, exp(score - best) / total) for first, last, score in found]


def _fit(expected: tuple[float, float], seen: Counter[bool]) -> float:
    """The logarithm of how likely these replies are, at a rate that is not known exactly."""
    yes, no = expected[0] + seen[True], expected[1] + seen[False]
    return lgamma(yes) + lgamma(no) - lgamma(yes + no)


def _cut_at(stretches: list[tuple[int, int, float]], share: float) -> int:
    """The cut that has about this share of the chance at or below it, and never none or all."""
    below = 0.0
    for first, last, chance in stretches:
        if below + chance >= share:
            each = chance / (last - first + 1)
            cut = first + int((share - below) / each)
            up_to = below + each * (cut - first + 1)
            is_nearer = abs(up_to - each - 0.5) < abs(up_to - 0.5)
            return max(0, min(cut, last) - is_nearer)
        below += chance
    return stretches[-1][1]
