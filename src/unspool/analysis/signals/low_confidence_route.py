"""A route was chosen with low confidence."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, names, number, quote
from unspool.analysis.signals.rule import Finding, Rule

CONFIDENT = 0.6


def find(facts: Facts) -> Iterator[Finding]:
    for note in facts.notes("route"):
        confidence = number(note.data.get("confidence"))
        if confidence is not None and confidence < CONFIDENT:
            target = quote(", ".join(names(note.data.get("to"))) or "the end")
            message = f"{facts.place(note)} routed to {target} with confidence {confidence:g}"
            evidence = {key: note.data.get(key) for key in ("to", "confidence", "candidates")}
            yield Finding(facts.span(note.span), message, evidence)


RULE = Rule(find, weight=42)
