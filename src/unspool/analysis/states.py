"""The state as a span left it: its own, and not that of a graph which ran beside it."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from unspool.model.runs import Note, Run, Span
from unspool.model.text import as_text

# Graphs that run at the same time number their scopes: `state`, `state #2`.
_NUMBER = re.compile(r" #\d+$")
_TOP_KEY = re.compile(r"[^.\[]*")
_ByScope = dict[str, list[Note]]


class States:
    def __init__(self, run: Run) -> None:
        self._run = run
        # By span, or None for the run: the notes at or below it, in time order.
        self._inside: dict[Span | None, _ByScope] = defaultdict(lambda: defaultdict(list))
        # The same without what an inner workflow noted, which is that workflow's own.
        self._shared: dict[Span | None, _ByScope] = defaultdict(lambda: defaultdict(list))
        for note in run.all_notes("state"):
            scope, shared = as_text(note.data.get("scope") or "state"), True
            for span in self._lineage(run.by_id.get(note.span or "")):
                self._inside[span][scope].append(note)
                if shared:
                    self._shared[span][scope].append(note)
                shared = shared and not (span and span.kind == "workflow")

    def left_by(self, span: Span | None) -> dict[str, Any]:
        """Each scope's value: the last noted inside the span, or else nearest above it by then."""
        found = {scope: notes[-1] for scope, notes in self._inside[span].items()}
        end = math.inf if span is None or span.ended is None else span.ended
        visible = self._inside
        for below, above in zip(lineage := self._lineage(span), lineage[1:], strict=False):
            if below and below.kind == "workflow":
                visible = self._shared
            settled = {_NUMBER.sub("", scope) for scope in found}
            for scope, notes in visible[above].items():
                at = bisect_right(notes, end, key=lambda note: note.time)
                if at and _NUMBER.sub("", scope) not in settled:
                    found[scope] = notes[at - 1]
        return {scope: note.data.get("value") for scope, note in found.items()}

    def _lineage(self, span: Span | None) -> list[Span | None]:
        return [span, *self._run.ancestors(span), None] if span else [None]


def changed_keys(span: Span) -> list[str]:
    """The top-level keys of the state that a span changed."""
    notes = (note for note in span.notes if note.kind == "state")
    changes = (change for note in notes for change in note.data.get("changes") or ())
    paths = (as_text(change.get("path")) for change in changes if isinstance(change, dict))
    return list(dict.fromkeys(key[0] for key in map(_TOP_KEY.match, paths) if key and key[0]))
