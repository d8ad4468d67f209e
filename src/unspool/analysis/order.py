"""Which steps ran one after the other, and which of those another run has the other way round."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

from unspool.analysis.facts import Facts
from unspool.model.runs import Span


class Order:
    """Two quick steps that were started together may not overlap, so time alone is no proof."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def is_before(self, first: Span, second: Span) -> bool:
        """Whether the program had to be done with the first in order to begin the second."""
        if first.timed and second.timed:
            if first.ended is None or first.ended > second.started:
                return False
        elif first.row > second.row:
            return False
        one, other = self._askers.get(first), self._askers.get(second)
        if one and other:  # The calls of one reply have no order.
            lanes = self._facts.lanes
            if one is other or (lanes[one.id] and lanes[one.id] == lanes[other.id]):
                return one is not other
        if first.children and second.children and first.totals.model_calls:
            return True  # Had they begun together, the second would not have waited for a model.
        one, other = _first_call(first), _first_call(second)
        if one is None or other is None:
            return False
        return one.branch == other.branch or one.strand == other.strand != ""

    @cached_property
    def _askers(self) -> dict[Span, Span]:
        return {each.answer: each.model for each in self._facts.requests if each.answer}


def _first_call(span: Span) -> Span | None:
    """Only calls say which thread or task made them."""
    calls = (each for each in span.walk() if each.kind in ("model", "tool", "retrieval", "http"))
    return next(calls, None)


def swapped(
    pairs: Iterable[tuple[Span, Span]], in_a: Order, in_b: Order
) -> Iterator[tuple[tuple[Span, Span], tuple[Span, Span]]]:
    """Of steps that two runs share, in A's order: one that A took first, and one that B did."""
    rising: list[tuple[Span, Span]] = []  # Those that B has in the same order.
    for a, b in pairs:
        at = bisect_left(rising, _when(b), key=lambda pair: _when(pair[1]))
        # The runs part at the earliest that it has overtaken. If that ran beside it, try the last.
        for first in (rising[at], rising[-1]) if at < len(rising) else ():
            if in_a.is_before(first[0], a) and in_b.is_before(b, first[1]):
                yield first, (a, b)
                break
        if at == len(rising):
            rising.append((a, b))


def _when(span: Span) -> tuple[float, int]:
    return span.started, span.row
