"""Sort steps into the runs of their graphs, so that no edge leads from one run into another."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable

from unspool.analysis.facts import Facts
from unspool.analysis.graphs.result import Node
from unspool.analysis.graphs.steps import Step
from unspool.model.keys import Attr
from unspool.model.runs import Span


def sequences(facts: Facts, own: dict[str, Node], paused: set[str]) -> Iterable[list[Step]]:
    """Each in start order. A run that was paused goes on in the span that resumes it."""
    runs: dict[str | None, str] = {}
    waiting: dict[Hashable, deque[Span]] = defaultdict(deque)
    for span in facts.run.walk():
        outer = runs[span.id] = runs.get(span.parent, "")
        holds = span.kind in ("workflow", "agent", "tool") or (
            span.kind == "step" and span.id in own
        )
        if not holds or not span.children:
            continue
        thread = span.attrs.get(Attr.GROUP)
        left = waiting[str(thread or outer), span.kind, span.name]
        # One that ran beside it, under the same parent, is another branch.
        resumes = left and (thread or left[0].parent != span.parent)
        runs[span.id] = runs[left.popleft().id] if resumes else span.id
        if span.id in paused or (thread and span.status not in ("ok", "warning")):
            left.append(span)
    found: dict[Hashable, list[Step]] = defaultdict(list)
    for span in facts.spans("step"):
        if node := own.get(span.id):
            found[runs.get(span.parent, ""), node.parent].append((span, node))
    return found.values()


def left_paused(facts: Facts) -> set[str]:
    """The ids of the spans that paused, or in which a pause had no answer by their end."""
    notes = sorted([*facts.notes("pause"), *facts.notes("resume")], key=lambda note: note.time)
    last: dict[str, str] = {}
    for note in reversed(notes):
        span = facts.span(note.span)
        while span and span.id not in last:
            last[span.id] = note.kind
            span = facts.span(span.parent)
    pausing = {note.span for note in facts.notes("pause")}
    return {span_id for span_id, kind in last.items() if kind == "pause" or span_id in pausing}
