"""Which spans get a row in the tree. Every path to trouble does, and as much else as fits."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from unspool.analysis.commands import is_handled
from unspool.model.runs import Note, Run, Span
from unspool.model.text import one_line, plural
from unspool.views.plumbing import is_plumbing

MAX_ROWS = 200
_FIRST, _LAST = 20, 10
_FEWEST_ALIKE = 3
_SHORT_STEP = 6


class Row(NamedTuple):
    """A span, and the `step` around it that shares its line."""

    span: Span
    step: Span | None = None


# A text stands for hidden rows.
Item = Row | str


class Folding:
    """`routine` also folds what a run that is longer than a screen can do without."""

    def __init__(self, run: Run, folds: Literal["nothing", "plumbing", "routine"]) -> None:
        self.folds, self._run = folds, run
        self._visible = set(run.by_id) if folds == "nothing" else _visible(run)

    def top(self) -> list[Item]:
        return self._items(self._lifted(self._run.roots))

    def below(self, row: Row) -> list[Item]:
        later = self._lifted(row.step.children)[1:] if row.step else []
        return self._items([*self._lifted(row.span.children), *later])

    def _lifted(self, spans: list[Span]) -> list[Span]:
        """What lies in plumbing takes its place."""
        found, waiting = [], spans[::-1]
        while waiting:
            span = waiting.pop()
            if self.folds != "nothing" and is_plumbing(self._run, span):
                waiting += reversed(span.children)
            else:
                found.append(span)
        return found

    def _items(self, spans: list[Span]) -> list[Item]:
        items: list[Item] = []
        for (is_visible, program), group in groupby(spans, self._likeness):
            alike = list(group)
            if not is_visible:
                items.append(f"{plural(sum(span.totals.spans for span in alike), 'row')} hidden")
            elif program and len(alike) >= _FEWEST_ALIKE:
                failed = sum(span.status == "failed" for span in alike)
                rows = f"rows {alike[0].row}–{alike[-1].row}" + f"; {failed} failed" * bool(failed)
                items.append(f"{plural(len(alike), f'{program} command')} ({rows})")
            else:
                items += map(self._row, alike)
        return items

    def _likeness(self, span: Span) -> tuple[bool, str]:
        """Whether it is visible, and the program of a command that troubled nothing."""
        is_quiet = span.status == "ok" or is_handled(span)
        is_folded = self.folds == "routine" and span.kind == "command" and is_quiet
        is_visible = span.id in self._visible
        is_folded = is_folded and is_visible and not (span.notes or span.children)
        return is_visible, one_line(span.name.partition(" ")[0], 40) if is_folded else ""

    def _row(self, span: Span) -> Row:
        """A step shares the line of its only call, or of the model call that the rest follow."""
        if self.folds != "routine" or span.kind != "step" or span.origin == span.id:
            return Row(span)
        if span.ended is None or not all(is_routine(span, note) for note in span.notes):
            return Row(span)
        first, *later = self._lifted(span.children) or [span]
        is_turn = first.kind == "model" and not any(each.kind == "model" for each in later)
        is_only_call = first.kind in ("tool", "retrieval") and not later
        is_joined = (is_turn or is_only_call) and first.id in self._visible
        return Row(first, span) if is_joined else Row(span)


def is_routine(span: Span, note: Note) -> bool:
    """What a framework notes at every step."""
    if note.kind == "route":
        return note.data.get("confidence") is None and not note.data.get("intent")
    return note.kind in ("graph", "checkpoint") or (note.kind == "state" and span.kind != "tool")


def _visible(run: Run) -> set[str]:
    """The ids of the spans to show. The parent of each is among them."""
    if len(run.spans) <= MAX_ROWS:
        return set(run.by_id)
    shown: set[str] = set()
    troubled = [span for span in run.walk() if _is_troubled(span)]
    causes = [span for span in troubled if span.origin in (None, span.id)]
    first_cause = [run.by_id[run.origin]] if run.origin in run.by_id else []
    for span in first_cause + (causes if len(causes) <= MAX_ROWS else _ends(causes)):
        for member in _upward(run, span):
            if member.id in shown:
                break
            shown.add(member.id)
    level, room = _ends(run.roots), MAX_ROWS
    while level:
        shown.update(span.id for span in level)
        room -= sum(map(_lines_of, level))
        level = _next_level([span for span in level if not _is_short_step(span)], room)
    steps = [span for span in map(run.by_id.__getitem__, shown) if _is_short_step(span)]
    return shown | {member.id for step in steps for member in step.walk()}


def _is_short_step(span: Span) -> bool:
    """Such a one says nothing without its calls."""
    return span.kind == "step" and span.totals.spans <= _SHORT_STEP


def _lines_of(span: Span) -> int:
    return max(1, span.totals.spans - 1) if _is_short_step(span) else 1


def _next_level(parents: list[Span], room: int) -> list[Span]:
    for first, last in ((_FIRST, _LAST), (5, 5), (1, 2)):
        level = [child for span in parents for child in _ends(span.children, first, last)]
        if sum(map(_lines_of, level)) <= room:
            return level
    return []


def _is_troubled(span: Span) -> bool:
    return span.guessed_error is not None or (span.status != "ok" and not is_handled(span))


def _upward(run: Run, span: Span) -> Iterator[Span]:
    yield span
    yield from run.ancestors(span)


def _ends(spans: list[Span], first: int = _FIRST, last: int = _LAST) -> list[Span]:
    return spans if len(spans) <= first + last else spans[:first] + spans[-last:]
