"""A graph store as a span left it: its snapshot, what the span changed, and what it chose."""

from __future__ import annotations

import math
from bisect import bisect_right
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
        """That of the last snapshot by the span's end; None if there was none yet."""
        own = self._inside(self._snapshots, span) if span else []
        by_then = _count_until(self._snapshots, span.ended if span else None)
        return own[-1] if own else by_then - 1 if by_then else None

    def changes_in(self, span: Span | None) -> StoreChanges | None:
        """None unless the span took a snapshot, and there is one from before it."""
        own = self._inside(self._snapshots, span) if span else []
        if not own or not own[0]:
            return None
        before, after = self.snapshot(own[0] - 1), self.snapshot(own[-1])
        old, new = ({node["id"]: node for node in store["nodes"]} for store in (before, after))
        old_edges, new_edges = (
            {tuple(edge.values()): edge for edge in store["edges"]} for store in (before, after)
        )
        return {
            "added": [node for id, node in new.items() if id not in old],
            "changed": [(old[id], node) for id, node in new.items() if old.get(id, node) != node],
            "removed": [node for id, node in old.items() if id not in new],
            "added_edges": [edge for key, edge in new_edges.items() if key not in old_edges],
            "removed_edges": [edge for key, edge in old_edges.items() if key not in new_edges],
        }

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

    def _inside(self, notes: list[Note], span: Span) -> list[int]:
        """The numbers of the notes that the span, or one below it, made."""
        rows = range(span.row, span.row + span.totals.spans)
        first = _count_until(notes, math.nextafter(span.started, 0))
        numbers = range(first, _count_until(notes, span.ended))
        owners = ((number, self._facts.span(notes[number].span)) for number in numbers)
        return [number for number, owner in owners if owner and owner.row in rows]

    def _hop_of(self, note: Note) -> Span | None:
        span = self._facts.span(note.span)
        lineage = (span, *self._facts.run.ancestors(span)) if span else ()
        return next((one for one in lineage if one.kind == "step"), span)


def _count_until(notes: list[Note], time: float | None) -> int:
    return len(notes) if time is None else bisect_right(notes, time, key=lambda note: note.time)


def _objects(items: Any) -> list[dict[str, Any]]:
    listed = items if isinstance(items, list) else []
    return [item if isinstance(item, dict) else {"id": item} for item in listed]
