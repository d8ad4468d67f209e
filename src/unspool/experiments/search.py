"""The course of the experiment: is the decision steady, what brings it about, and does that hold?

Pieces are only numbers here. The counts in the end come from calls that led no search.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol

from unspool.experiments.account import INTERRUPTED, StoppedError
from unspool.experiments.bisection import Ask, Bisection
from unspool.model.why import Count, Result, Test

BATCH = 10
USUAL_CALLS = 80
FEWEST_CALLS = 45
_MOST_GROUPS = 3
# Past the first of these, another group is sought first: any part of a long result may do.
_FEW_PIECES, _MOST_PIECES = 3, 12
_CALLS_FOR_ANOTHER_GROUP = 25
_HALVINGS = 8


class Layout(Protocol):
    """What is known of the pieces before any call.

    `request` is kept throughout the search. `needs` are sets that the action may merely need, and
    `blocks` those that stand together, such as all the instructions.
    """

    sizes: list[int]
    request: set[int]
    needs: list[set[int]]
    blocks: list[set[int]]

    def is_background(self, piece: int) -> bool:
        """Whether it is only needed, should something else prove to be the cause."""


@dataclass
class Findings:
    """Without any one of the `groups` the decision goes. Unless the result is `cause`, they are
    only suspects.
    """

    result: Result = "unproven"
    groups: list[list[int]] = field(default_factory=list)
    needed: list[int] = field(default_factory=list)
    evidence: list[Count] = field(default_factory=list)
    stopped: str | None = None


class Search:
    def __init__(self, layout: Layout, ask: Ask, calls_left: Callable[[], int]) -> None:
        self._layout, self._ask, self._calls_left = layout, ask, calls_left
        self._pool = [n for n in range(len(layout.sizes)) if n not in layout.request]
        self._searches: list[Bisection] = []
        self._found, self._random = Findings(), Random(0)

    def run(self) -> Findings:
        found = self._found
        try:
            if self._is_steady():
                self._explain()
            else:
                found.result = "unstable"
        except StoppedError as error:
            found.stopped = error.message
        except KeyboardInterrupt:
            found.stopped = INTERRUPTED
        found.groups = [sorted(each.found) for each in self._searches if each.found]
        return found

    def _is_steady(self) -> bool:
        count = self._new_count("with")
        for calls, enough, too_few in ((6, 6, 1), (4, 9, 4), (BATCH, 14, 13)):
            self._add_to(count, [()] * calls)
            if count.repeated >= enough or count.repeated <= too_few:
                break
        return count.repeated >= enough

    def _explain(self) -> None:
        found = self._found
        self._seek(self._pool, 0.2)
        if not self._searches and (others := self._set_that_ends_it()):
            self._seek(others, 0.05)
        if not all(each.is_whole for each in self._searches):
            return
        if causes := [each for each in self._searches if not self._is_only_needed(each.found)]:
            found.needed = [piece for s in self._searches if s not in causes for piece in s.found]
            self._searches = causes
        first, found.evidence = found.evidence, []
        try:
            found.result = self._check_causes() if self._searches else self._check_habit()
        finally:
            found.evidence = [count for count in found.evidence if count.calls]
            if all(count.test != "with" for count in found.evidence):
                found.evidence[:0] = first
        # Of a habit it is said that it takes nothing else, so all else is left out here too.
        rest = self._pool if found.result == "habit" else []
        for pieces in self._layout.needs if found.result in ("cause", "habit") else ():
            named = {*found.needed, *(piece for each in self._searches for piece in each.found)}
            if named.isdisjoint(pieces) and not self._stays({*pieces, *rest}):
                found.needed += sorted(piece for piece in pieces if piece >= 0)

    def _is_only_needed(self, group: list[int]) -> bool:
        """Beside another group. Several pieces that are most of the text are just some context."""
        is_context = len(group) > 1 and 2 * len(group) > len(self._pool)
        return is_context or all(map(self._layout.is_background, group))

    def _seek(self, pool: Sequence[int], needs_none: float) -> None:
        """Each group is kept while the next is sought, until those found suffice by themselves."""
        while pool and len(self._searches) < _MOST_GROUPS:
            for_the_check = BATCH * (len(self._searches) + 3)
            if self._searches and self._calls_left() < for_the_check + _CALLS_FOR_ANOTHER_GROUP:
                break
            self._searches.append(search := Bisection(self._ask, pool, needs_none))
            search.grow(_FEW_PIECES)
            if not search.found:
                self._searches.pop()
                break
            pool, needs_none = [piece for piece in pool if piece not in search.found], 0.7
        self._searches = [each for each in self._searches if each.is_whole] or self._searches[:1]
        for search in self._searches:
            self._complete(search)

    def _complete(self, search: Bisection) -> None:
        """A piece that does not bring the decision back by itself was a slip of the search."""
        search.grow(_MOST_PIECES)
        for piece in search.found[:-1] if search.is_whole else ():  # The last was found so.
            if not self._stays({*search.found} - {piece}):
                search.found.remove(piece)

    def _set_that_ends_it(self) -> list[int]:
        """A cause may only overrule a ban. With both left out, the decision looks like a habit."""
        pool = self._pool
        sets = [block - self._layout.request for block in self._layout.blocks]
        # Any two pieces differ in some bit of their place, and so are parted once.
        for bit in reversed(range(max(0, len(pool) - 1).bit_length())[-_HALVINGS:]):
            half = {piece for place, piece in enumerate(pool) if place >> bit & 1}
            sets += [half, {*pool} - half]
        tried = [list(each) for each in dict.fromkeys(tuple(sorted(s)) for s in sets if s)]
        for start in range(0, len(tried), BATCH // 2):
            some = tried[start : start + BATCH // 2]
            for left_out, repeats in zip(some, self._ask(some), strict=True):
                if not repeats and not self._stays(left_out):
                    return left_out
        return []

    def _stays(self, left_out: Collection[int]) -> bool:
        """Asks until one answer is well ahead."""
        lead = 0
        for _ in range(BATCH):
            replies = self._ask([left_out] * min(2 - lead, lead + 3))
            if not -3 < (lead := lead + 2 * sum(replies) - len(replies)) < 2:
                break
        return lead >= 0

    def _check_habit(self) -> Result:
        unchanged, bare = self._new_count("with"), self._new_count("bare")
        for enough in (8, 14):
            self._add_to(unchanged, [()] * BATCH)
            self._add_to(bare, [self._pool] * BATCH)
            if min(unchanged.repeated, bare.repeated) >= enough:
                return "habit"
        return "unstable" if unchanged.repeated < enough else "unproven"

    def _check_causes(self) -> Result:
        unchanged = self._new_count("with")
        withouts = [self._without(search) for search in self._searches]
        if not all(each.is_whole for each in self._searches):
            return "unproven"
        named = {piece for each in self._searches for piece in each.found}
        spared = {*named, *self._found.needed, *(p for need in self._layout.needs for p in need)}
        others = [piece for piece in self._pool if piece not in spared]
        control = self._new_count("control") if others else unchanged
        # Either gap comes by chance less than once in a hundred times.
        for gap in (7, 10):
            self._add_to(unchanged, [()] * BATCH)
            if others:
                self._add_to(control, list(self._as_much_as(named, others)))
            for count, search in zip(withouts, self._searches, strict=True):
                self._add_to(count, [search.found] * (unchanged.calls - count.calls))
            highest = max(count.repeated for count in withouts)
            lowest = min(unchanged.repeated, control.repeated)
            if lowest - highest >= gap and highest <= 0.35 * unchanged.calls:
                return "cause"
            if lowest <= highest + 2:
                break
        return "unstable" if unchanged.repeated < 0.7 * unchanged.calls else "unproven"

    def _without(self, search: Bisection) -> Count:
        """If the decision stays, those calls lead the search on, and others are counted."""
        while True:
            count = self._new_count("without")
            self._add_to(count, [search.found] * BATCH)
            if count.repeated <= BATCH // 2 or not search.is_whole:
                return count
            self._found.evidence.pop()
            search.reopen(count.repeated, count.calls)
            self._complete(search)

    def _as_much_as(self, named: set[int], others: list[int]) -> Iterator[set[int]]:
        """Other pieces for each call of the control."""
        sizes = self._layout.sizes
        for _ in range(BATCH):
            chosen, missing = set(), sum(sizes[piece] for piece in named)
            for piece in self._random.sample(others, len(others)):
                if missing <= 0:
                    break
                chosen.add(piece)
                missing -= sizes[piece]
            yield chosen

    def _new_count(self, test: Test) -> Count:
        self._found.evidence.append(count := Count(test))
        return count

    def _add_to(self, count: Count, left_out: Sequence[Collection[int]]) -> None:
        replies = self._ask(left_out)
        count.repeated += sum(replies)
        count.calls += len(replies)
