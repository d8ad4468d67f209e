"""A guardrail tripped."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.keys import Attr
from unspool.model.text import one_line


def find(facts: Facts) -> Iterator[Finding]:
    for span in facts.spans("guardrail"):
        if span.attrs.get(Attr.TRIGGERED):
            detail = f" with {one_line(span.output, 120)}" if span.output else ""
            yield Finding(span, f"{label(span)} tripped{detail}")


RULE = Rule(find, weight=85)
