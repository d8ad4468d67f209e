"""A run as a tree, with errors and notes under the rows they belong to."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from unspool.model.runs import Note, Run, Span
from unspool.model.text import plural
from unspool.views.printed import with_output_joined
from unspool.views.terminal import folding, labels
from unspool.views.terminal.detail import brief_lines
from unspool.views.terminal.files import shown_changes
from unspool.views.terminal.lines import Line, columns, line, wrap
from unspool.views.terminal.notes import note_lines

MAX_INDENT = 12
_NOTES_IN_BRIEF = 12
FIGURE_HEADS = (">time", ">tok in", ">out", ">cost")


class Branch(NamedTuple):
    """A row: a span, or a number of hidden rows. `stem` goes before it, `guide` below it."""

    item: Span | int
    stem: str
    guide: str


def branches(run: Run, shown: set[str]) -> Iterator[Branch]:
    stack = [Branch(item, "", "") for item in reversed(_folded(run.roots, shown))]
    while stack:
        item, stem, guide = stack.pop()
        below = [] if isinstance(item, int) else _folded(item.children, shown)
        yield Branch(item, stem, guide + ("│ " if below else "  "))
        for position, child in enumerate(reversed(below)):
            fork, onward = ("├─ ", "│  ") if position else ("└─ ", "   ")
            if isinstance(item, Span) and item.depth >= MAX_INDENT:
                fork, onward = f"[{item.depth + 1}] ", ""
            stack.append(Branch(child, guide + fork, guide + onward))


def _folded(spans: list[Span], shown: set[str]) -> list[Span | int]:
    items: list[Span | int] = []
    for is_shown, group in groupby(spans, lambda span: span.id in shown):
        members = list(group)
        items += members if is_shown else [sum(1 for span in members for _ in span.walk())]
    return items


def tree_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    shown = set(run.by_id) if verbose else folding.visible(run)
    rows = list(branches(run, shown))
    table = columns((">#", "*span", *FIGURE_HEADS), [_cells(run, row) for row in rows], width)
    margin = " " * (len(str(len(run.spans))) + 4)
    if rows:
        yield next(table)
    for row, pieces in zip(rows, table, strict=False):
        yield pieces
        for detail in details(row.item, verbose) if isinstance(row.item, Span) else ():
            yield from wrap((margin + row.guide + " ", "dim"), detail, width)
    for detail in _note_lines(run.notes, verbose, most=None):
        yield from wrap((margin, ""), detail, width)
    if hidden := len(run.spans) - len(shown):
        yield line(f"{plural(hidden, 'row')} hidden; -v or --format table shows all", "dim")


def _cells(run: Run, row: Branch) -> list[Line | str]:
    if isinstance(row.item, int):
        return ["", line(f"  {row.stem}… {plural(row.item, 'row')} hidden", "dim"), "", "", "", ""]
    span = row.item
    text = [labels.mark(span), (f" {row.stem}", "dim"), *labels.label(run, span)]
    return [line(str(span.row), "dim"), text, *labels.figures(run, span)]


def details(span: Span, verbose: bool) -> Iterator[Line]:
    """The lines under a span's row."""
    if span.error and labels.began_here(span):
        yield line(labels.error_text(span.error), labels.mark(span)[1])
    if verbose:
        yield from brief_lines(span)
    yield from _note_lines(span.notes, verbose, most=_NOTES_IN_BRIEF)


def _note_lines(notes: list[Note], verbose: bool, most: int | None) -> Iterator[Line]:
    """In brief, files past the first few are left to the run's list of them."""
    files = [note for note in notes if note.kind == "file" and shown_changes([note], full=verbose)]
    kept = set(files if verbose else files[:_NOTES_IN_BRIEF])
    every = with_output_joined([note for note in notes if note.kind != "file" or note in kept])
    shown = every if verbose else every[:most]
    for note in shown:
        yield from note_lines(note, full=verbose)
    if more := len(every) - len(shown) + len(files) - len(kept):
        yield line(f"… {plural(more, 'more note')}", "dim")
