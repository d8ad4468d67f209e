"""A tool returned an empty list."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.text import one_line


def find(facts: Facts) -> Iterator[Finding]:
    for span in facts.spans("tool"):
        if span.status == "ok" and span.output in ([], "[]"):
            yield Finding(span, f"{label(span)} found nothing for {one_line(span.input)}")


RULE = Rule(find, hint=True)
