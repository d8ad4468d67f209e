"""Which rows of a long run to show: every path to trouble, and as much of the rest as fits."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.commands import is_handled
from unspool.model.runs import Run, Span

MAX_ROWS = 200
_FIRST, _LAST = 20, 10


def visible(run: Run) -> set[str]:
    """The ids of the spans to show. The parent of each is among them."""
    if len(run.spans) <= MAX_ROWS:
        return set(run.by_id)
    shown: set[str] = set()
    troubled = [span for span in run.walk() if span.status != "ok" and not is_handled(span)]
    causes = [span for span in troubled if span.origin in (None, span.id)]
    first_cause = [run.by_id[run.origin]] if run.origin in run.by_id else []
    for span in first_cause + (causes if len(causes) <= MAX_ROWS else _ends(causes)):
        for member in _upward(run, span):
            if member.id in shown:
                break
            shown.add(member.id)
    level, room = _ends(run.roots), MAX_ROWS
    while level and len(level) <= room:
        shown.update(span.id for span in level)
        room -= len(level)
        level = [child for span in level for child in _ends(span.children)]
    return shown


def _upward(run: Run, span: Span) -> Iterator[Span]:
    yield span
    yield from run.ancestors(span)


def _ends(spans: list[Span]) -> list[Span]:
    return spans if len(spans) <= _FIRST + _LAST else spans[:_FIRST] + spans[-_LAST:]
