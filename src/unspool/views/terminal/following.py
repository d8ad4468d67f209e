"""`show --follow`: a line as each span starts and ends, until the run is over."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TextIO

from unspool.catalog.base import RunFeed
from unspool.model.runs import Run, Span
from unspool.views.terminal import labels, lines, words
from unspool.views.terminal.layouts import progress_line
from unspool.views.terminal.notes import note_lines
from unspool.views.terminal.tree import MAX_INDENT

_POLL_S = 0.1


def follow(feed: RunFeed, stream: TextIO, *, colour: bool | None = None) -> Run:
    """Lines are only ever added, so this reads the same in a pipe. Gives the finished run."""
    run = feed.refresh()
    if run.status != "running":
        return run
    lines.write(labels.heading(run), stream, colour=colour)
    told: dict[str, tuple[bool, int]] = {}
    spans = run.spans
    while True:
        news = [moment for span in spans for moment in _news(run, span, told)]
        news.sort(key=lambda moment: moment[0])
        stamped = (
            [(f"{words.duration(max(0, at - run.started)):>7} ", "dim"), *x] for at, x in news
        )
        lines.write(stamped, stream, colour=colour)
        if run.status != "running":
            stream.write("\n")
            return run
        time.sleep(_POLL_S)
        run = feed.refresh()
        spans = sorted((run.by_id[id] for id in feed.changed if id in run.by_id), key=_row)


def _row(span: Span) -> int:
    return span.row


def _news(
    run: Run, span: Span, told: dict[str, tuple[bool, int]]
) -> Iterator[tuple[float, lines.Line]]:
    """`told` has, for each span, whether its end was printed and how many of its notes were."""
    is_new, over = span.id not in told, span.status != "running"
    was_over, notes_told = told.get(span.id, (False, 0))
    told[span.id] = (over, len(span.notes))
    indent = ("  " * min(span.depth, MAX_INDENT), "")
    if is_new and (span.children or not over):
        yield span.started, [indent, lines.glyph("running"), (f" {labels.title(span)}", "")]
    for note in span.notes[notes_told:]:
        yield from ((note.time, [indent, ("    ", ""), *x]) for x in note_lines(note, full=False))
    if over and not was_over:
        at = span.ended or run.started + (run.duration_s or 0)
        yield at, [indent, labels.mark(span), (" ", ""), *progress_line(run, span)]
        if span.error and labels.began_here(span):
            yield at, [indent, (f"    {labels.error_text(span.error)}", "red")]
