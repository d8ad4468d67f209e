"""Scores as lines: under a run or a span, and as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from unspool.model.events import SHORT_ID
from unspool.model.runs import Run, Span
from unspool.model.scores import Score
from unspool.model.text import one_line, plural
from unspool.views.terminal import words
from unspool.views.terminal.lines import Line, columns, line, wrap

_SHOWN = 10
_COMMENT_CHARS = 300


def score_lines(run: Run, span: Span | None = None) -> Iterator[Line]:
    """The newest scores of one span, or of the run and all its spans."""
    found = [score for score in run.scores if span is None or score.span == span.id]
    for score in found[-_SHOWN:]:
        place = f" on {_place(score, run)}" if score.span and span is None else ""
        comment = f": {one_line(score.comment, _COMMENT_CHARS)}" if score.comment else ""
        title = f"{one_line(score.name)} {_value(score)}".rstrip()
        by = f"{place}, by {one_line(score.author)}"
        yield [("  score ", "dim"), (title, "bold"), (by, "dim"), (comment, "")]
    if len(found) > _SHOWN:
        more = plural(len(found) - _SHOWN, "earlier score")
        yield line(f"  and {more}; `unspool scores {run.short_id}` lists all", "dim")


def score_table(scores: Sequence[Score], run: Run | None, width: int) -> Iterator[Line]:
    rows = [
        [
            score.run[:SHORT_ID],
            _place(score, run),
            one_line(score.name),
            _value(score),
            one_line(score.author),
            words.moment(score.time)[:16],
        ]
        for score in scores
    ]
    top, *table = columns(("run", "span", "*name", "*value", "*author", "time"), rows, width)
    yield top
    for score, row in zip(scores, table, strict=True):
        yield row
        if score.comment:
            comment = line(one_line(score.comment, len(score.comment) * 6), "dim")
            yield from wrap((" " * (SHORT_ID + 2), ""), comment, width)


def _value(score: Score) -> str:
    return "" if score.value is None else one_line(score.value)


def _place(score: Score, run: Run | None) -> str:
    span = run and run.by_id.get(score.span or "")
    return f"row {span.row}" if span else one_line(score.span or "")[:SHORT_ID]
