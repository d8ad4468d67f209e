"""An output or an argument failed validation."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, quote
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    for note in facts.notes("validation"):
        if note.data.get("ok") is False:
            error = quote(note.data.get("error") or "no reason was given")
            message = f"validation failed in {facts.place(note)}: {error}"
            yield Finding(facts.span(note.span), message, {"error": error})


RULE = Rule(find, weight=79)
