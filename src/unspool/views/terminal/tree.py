"""A run as a tree, with errors and notes under the rows they belong to."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from unspool.model.logs import with_logs_counted
from unspool.model.runs import Note, Run, Span
from unspool.model.text import one_line, plural
from unspool.views.printed import with_output_joined
from unspool.views.terminal import labels
from unspool.views.terminal.detail import brief_lines
from unspool.views.terminal.files import shown_changes
from unspool.views.terminal.folding import Folding, Item, Row, is_routine
from unspool.views.terminal.lines import Line, columns, line, wrap
from unspool.views.terminal.notes import note_lines

MAX_INDENT = 12
# With its heading and totals, a tree of so many lines fits in 50.
_ONE_SCREEN = 42
_NOTES_IN_BRIEF = 12
FIGURE_HEADS = (">time", ">tok in", ">out", ">cost")


class Branch(NamedTuple):
    """`stem` goes before the item, `guide` below it."""

    item: Item
    stem: str
    guide: str
    depth: int = 0


def tree_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    if verbose:
        return _lines(run, Folding(run, "nothing"), width)
    if len(run.spans) <= 2 * _ONE_SCREEN:
        lines = list(islice(_lines(run, Folding(run, "plumbing"), width), _ONE_SCREEN + 1))
        if len(lines) <= _ONE_SCREEN:
            return iter(lines)
    return _lines(run, Folding(run, "routine"), width)


def _branches(folding: Folding) -> Iterator[Branch]:
    stack = [Branch(item, "", "") for item in reversed(folding.top())]
    while stack:
        item, stem, guide, depth = stack.pop()
        below = folding.below(item) if isinstance(item, Row) else []
        yield Branch(item, stem, guide + ("│ " if below else "  "))
        for position, child in enumerate(reversed(below)):
            fork, onward = ("├─ ", "│  ") if position else ("└─ ", "   ")
            if depth >= MAX_INDENT:
                fork, onward = f"[{depth + 1}] ", ""
            stack.append(Branch(child, guide + fork, guide + onward, depth + 1))


def _lines(run: Run, folding: Folding, width: int) -> Iterator[Line]:
    verbose, is_short = folding.folds == "nothing", folding.folds == "routine"
    rows = list(_branches(folding))
    cells = [_cells(run, row, is_short) for row in rows]
    table = columns((">#", "*span", *FIGURE_HEADS), cells, width)
    margin = " " * (len(str(len(run.spans))) + 4)
    if rows:
        yield next(table)
    for row, pieces in zip(rows, table, strict=False):
        yield pieces
        if isinstance(row.item, Row):
            for detail in details(row.item.span, verbose, with_routine=not is_short):
                yield from wrap((margin + row.guide + " ", "dim"), detail, width)
    for detail in _note_lines(run.notes, verbose, most=None):
        yield from wrap((margin, ""), detail, width)
    shown = sum(1 + bool(row.item.step) for row in rows if isinstance(row.item, Row))
    hidden = [plural(len(run.spans) - shown, "row")] * (shown < len(run.spans))
    if is_short and any(is_routine(s, note) for s in run.spans for note in s.notes):
        hidden.append("the routes and state of steps")
    if hidden:
        yield line(f"{' and '.join(hidden)} hidden; -v shows all", "dim")


def _cells(run: Run, row: Branch, is_short: bool) -> list[Line | str]:
    if isinstance(row.item, str):
        return ["", line(f"  {row.stem}… {row.item}", "dim"), "", "", "", ""]
    span, step = row.item
    within = [(one_line(step.name, 40), ""), (": ", "dim")] if step else []
    label = labels.label(run, span, with_hop=not is_short)
    onward = labels.destination(span) if is_short and not span.children else ""
    text = [labels.mark(span), (f" {row.stem}", "dim"), *within, *label, (onward, "dim")]
    return [line(labels.number(span), "dim"), text, *labels.figures(run, span)]


def details(span: Span, verbose: bool, with_routine: bool = True) -> Iterator[Line]:
    """The lines under a span's row."""
    if span.error and labels.began_here(span):
        yield line(labels.error_text(span.error), labels.mark(span)[1])
    if verbose:
        yield from brief_lines(span)
    notes = [note for note in span.notes if with_routine or not is_routine(span, note)]
    yield from _note_lines(notes, verbose, most=_NOTES_IN_BRIEF)


def _note_lines(notes: list[Note], verbose: bool, most: int | None) -> Iterator[Line]:
    """In brief, files past the first few are left to the run's list of them."""
    files = [note for note in notes if note.kind == "file" and shown_changes([note], full=verbose)]
    kept = set(files if verbose else files[:_NOTES_IN_BRIEF])
    every = with_output_joined([note for note in notes if note.kind != "file" or note in kept])
    every = every if verbose else with_logs_counted(every)
    shown = every if verbose else every[:most]
    for note in shown:
        yield from note_lines(note, full=verbose)
    if more := len(every) - len(shown) + len(files) - len(kept):
        yield line(f"… {plural(more, 'more note')}", "dim")
