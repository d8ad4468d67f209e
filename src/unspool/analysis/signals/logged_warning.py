"""The program logged a warning, or an error with no exception."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from unspool.analysis.facts import QUOTE_LENGTH, Facts, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.logs import log_line, logged_exception, more_logged
from unspool.model.runs import Note


def find(facts: Facts) -> Iterator[Finding]:
    by_line: dict[str, list[Note]] = defaultdict(list)
    for note in facts.notes("log"):
        if logged_exception(note) is None:
            by_line[quote(note.data.get("where"))].append(note)
    for where, (first, *more) in by_line.items():
        message = f'{facts.place(first)} logged "{log_line(first.data, QUOTE_LENGTH)}" ({where})'
        message += more_logged(facts.run, len(more)) + " from that line" * bool(more)
        yield Finding(facts.span(first.span), message, {"where": where, "count": len(more) + 1})


RULE = Rule(find, hint=True)
