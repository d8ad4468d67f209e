"""A retrieval found nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.analysis.facts import Facts, label
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.keys import Info
from unspool.model.runs import Span
from unspool.model.text import one_line


def find(facts: Facts) -> Iterator[Finding]:
    if facts.run.info.get(Info.CONTENT) is False:
        return
    noted = {note.span for note in facts.notes("context")}
    for note in facts.notes("context"):
        span = facts.span(note.span)
        if note.data.get("items") == [] and (span is None or facts.has_content(span)):
            yield _finding(span, facts.place(note), note.data.get("query"))
    for span in facts.spans("retrieval"):
        if span.id not in noted and span.status == "ok" and span.output == []:
            query = span.input.get("query") if isinstance(span.input, dict) else span.input
            yield _finding(span, label(span), query)


def _finding(span: Span | None, place: str, query: Any) -> Finding:
    sought = f' for "{one_line(query)}"' if query else ""
    return Finding(span, f"{place} found no context{sought}", {"query": query})


RULE = Rule(find, weight=45)
