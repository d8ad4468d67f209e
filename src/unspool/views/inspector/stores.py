"""A graph store as a span left it: its snapshot, what the span changed, and what it chose."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from typing import Any

from unspool.analysis.facts import Facts
from unspool.model.runs import Note, Span
from unspool.model.text import as_text
from unspool.views.inspector.answers import Snapshot, SnapshotEdge, SnapshotNode, StoreChanges

MOST_CONTEXTS = 20


class Stores:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._snapshots, self._contexts = facts.notes("snapshot"), facts.notes("context")

    @property
    def snapshot_count(self) -> int:
        return len(self._snapshots)

    def number_at(self, span: Span | None) -> int | None:
        """That of the snapshot which shows the store as the span left it; None if there is none."""
        last = self._between(span)[1]
        return None if last < 0 else last

    def changes_in(self, span: Span | None) -> StoreChanges | None:
        """None unless there is a snapshot for the span, and an earlier one."""
        first, last = self._between(span)
        if first == last:
            return None
        before, after = self.snapshot(first), self.snapshot(last)
        old, new = ({node["id"]: node for node in store["nodes"]} for store in (before, after))
        return {
            "added": [node for id, node in new.items() if id not in old],
            "changed": [(old[id], node) for id, node in new.items() if old.get(id, node) != node],
            "removed": [node for id, node in old.items() if id not in new],
            "added_edges": _only_in(after["edges"], before["edges"]),
            "removed_edges": _only_in(before["edges"], after["edges"]),
        }

    def other_hops(self, span: Span | None) -> int:
        """How many hops beside the span ran between those snapshots, and may share its changes."""
        first, last = self._between(span)
        if span is None or first == last:
            return 0
        since, until = self._snapshots[first], self._snapshots[last]
        starts, ends = self._hop_times
        count = bisect_left(starts, until.time) - bisect_right(ends, since.time)
        # The hop that took the earlier snapshot is taken to be done with the store.
        known = {*span.walk(), *self._lineage(span), *self._lineage(self._facts.span(since.span))}
        hops = (one for one in known if one.kind == "step")
        return max(0, count - sum(h.started < until.time and _end(h) > since.time for h in hops))

    def _between(self, span: Span | None) -> tuple[int, int]:
        """The numbers of the snapshots before and after a span, which are equal if it has none."""
        if not self._snapshots:
            return -1, -1
        if span in self._of_hops:
            return self._of_hops[span]
        own = self._inside(self._snapshots, span) if span else []
        if own:
            return max(own[0] - 1, 0), own[-1]
        last = _count_until(self._snapshots, span.ended if span else None) - 1
        return last, last

    @cached_property
    def _of_hops(self) -> dict[Span | None, tuple[int, int]]:
        """No hop shows an earlier store than the one before it, so stepping never goes back."""
        found: dict[Span | None, tuple[int, int]] = {}
        hops, last = self._facts.spans("step"), -1
        reaches: dict[Span, float] = {}  # When the first hop inside it began.
        for hop in hops:
            if outer := next((s for s in self._facts.run.ancestors(hop) if s.kind == "step"), None):
                reaches.setdefault(outer, hop.started)
        for hop, following in zip(hops, [*hops[1:], None], strict=False):
            first, until = last, reaches.get(hop, _end(hop))
            own = [n for n in self._inside(self._snapshots, hop, until) if self._is_own(n, hop)]
            last = max(last, *own[-1:], bisect_left(self._snapshots, until, key=_time) - 1)
            if not own and hop not in reaches:
                last = self._last_after(hop, last, following.started if following else math.inf)
            first = min(first, own[0] - 1) if own else first
            found[hop] = min(max(first, 0), last), last
        return found

    def _is_own(self, number: int, hop: Span) -> bool:
        return self._hop_of(self._snapshots[number]) is hop

    def _last_after(self, hop: Span, last: int, until: float) -> int:
        """A program may take its snapshots between its steps, in a span around them."""
        for number in range(last + 1, _count_until(self._snapshots, until)):
            taker = self._facts.span(self._snapshots[number].span)
            if taker is not None and hop.row not in _rows_of(taker):
                break
            last = number
        return last

    @cached_property
    def _hop_times(self) -> tuple[list[float], list[float]]:
        hops = self._facts.spans("step")
        return [hop.started for hop in hops], sorted(map(_end, hops))

    def contexts_at(self, span: Span | None) -> list[Note]:
        """Those chosen inside the span, or else in the last hop that chose any by its end."""
        chosen = self._inside(self._contexts, span) if span else []
        by_then = _count_until(self._contexts, span.ended if span else None)
        if by_then and not chosen:
            hop = self._hop_of(self._contexts[by_then - 1])
            together = self._inside(self._contexts, hop) if hop else [by_then - 1]
            chosen = [number for number in together if number < by_then]
        return [self._contexts[number] for number in chosen[-MOST_CONTEXTS:]]

    def snapshot(self, number: int) -> Snapshot:
        """A store in one shape. An edge may name a node that was not listed."""
        data = self._snapshots[number].data
        nodes: dict[str, SnapshotNode] = {}
        for given in _objects(data.get("nodes")):
            id = as_text(given.get("id", given.get("name")))
            rest = {key: value for key, value in given.items() if key not in ("id", "name", "kind")}
            nodes[id] = {
                "id": id,
                "name": as_text(given.get("name") or id),
                "kind": as_text(given.get("kind") or ""),
                "data": rest["data"] if set(rest) == {"data"} else rest or None,
            }
        edges: list[SnapshotEdge] = []
        for given in _objects(data.get("edges")):
            source, target = as_text(given.get("source")), as_text(given.get("target"))
            label = as_text(given.get("label") or "")
            edges.append({"source": source, "target": target, "label": label})
            for id in (source, target):
                nodes.setdefault(id, {"id": id, "name": id, "kind": "", "data": None})
        return {"nodes": list(nodes.values()), "edges": edges}

    def _inside(self, notes: list[Note], span: Span, until: float | None = None) -> list[int]:
        """The numbers of the notes that the span, or one below it, made."""
        rows = _rows_of(span)
        first = bisect_left(notes, span.started, key=_time)
        numbers = range(first, _count_until(notes, until or span.ended))
        owners = ((number, self._facts.span(notes[number].span)) for number in numbers)
        return [number for number, owner in owners if owner and owner.row in rows]

    def _hop_of(self, note: Note) -> Span | None:
        span = self._facts.span(note.span)
        return next((one for one in self._lineage(span) if one.kind == "step"), span)

    def _lineage(self, span: Span | None) -> tuple[Span, ...]:
        return (span, *self._facts.run.ancestors(span)) if span else ()


def _time(note: Note) -> float:
    return note.time


def _end(span: Span) -> float:
    return math.inf if span.ended is None else span.ended


def _rows_of(span: Span) -> range:
    last = span
    while last.children:
        last = last.children[-1]
    return range(span.row, last.row + 1)


def _count_until(notes: list[Note], time: float | None) -> int:
    return len(notes) if time is None else bisect_right(notes, time, key=_time)


def _only_in(edges: list[SnapshotEdge], others: list[SnapshotEdge]) -> list[SnapshotEdge]:
    """Two nodes may have several edges, even with one label."""
    ours, theirs = (
        Counter((e["source"], e["target"], e["label"]) for e in side) for side in (edges, others)
    )
    return [
        {"source": a, "target": b, "label": label} for a, b, label in (ours - theirs).elements()
    ]


def _objects(items: Any) -> list[dict[str, Any]]:
    listed = items if isinstance(items, list) else []
    return [item if isinstance(item, dict) else {"id": item} for item in listed]
