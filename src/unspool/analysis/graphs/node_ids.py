"""Which node each span belongs to. Steps of one name in different places are different nodes."""

from __future__ import annotations

from collections import Counter

from unspool.analysis.facts import is_turn
from unspool.model.keys import Attr
from unspool.model.runs import Span


class NodeIds:
    """Ask for the spans depth first."""

    def __init__(self, declared: set[str]) -> None:
        self._declared = declared
        self._places: dict[str | None, tuple[str, ...]] = {}
        self._ids: dict[tuple[str, ...], str] = {}
        self._namesakes = Counter[str]()

    def of(self, span: Span) -> str:
        plain = f"{span.kind}:{span.name}"
        place = self._places.get(span.parent, ())
        encloses = span.kind in ("workflow", "step") and not is_turn(span)
        if span.kind in ("agent", "tool"):
            place = (plain,)
        elif encloses and place.count(plain) < 2:  # Deeper recursion goes round the same nodes.
            place = (*place, plain)
        self._places[span.id] = place
        if stated := span.attrs.get(Attr.NODE):
            return str(stated)
        if span.kind != "step" or plain in self._declared or is_turn(span):
            return plain
        if place not in self._ids:
            self._namesakes[plain] += 1
            number = self._namesakes[plain]
            self._ids[place] = plain if number == 1 else f"{plain} #{number}"
        return self._ids[place]
