"""An output or an argument failed validation."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, Request, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.runs import Note, Span


def find(facts: Facts) -> Iterator[Finding]:
    for note in facts.notes("validation"):
        if note.data.get("ok") is False:
            error = quote(note.data.get("error") or "no reason was given")
            message = f"validation failed in {facts.place(note)}: {error}"
            yield Finding(facts.span(note.span), message, {"error": error}, rejected(facts, note))


def rejected(facts: Facts, note: Note) -> Request | Span | Note:
    """The tool call that a validation turned down, if it was one."""
    span = facts.span(note.span)
    if span and span.kind == "tool":
        return span
    asked = facts.requests_in.get(note.span, ())
    named = [request for request in asked if request.name == note.data.get("name")]
    refused = (r for r in named if r.answer is None or facts.tool_error(r.answer))
    return next((request.call for request in refused), note)


RULE = Rule(find, weight=79)
