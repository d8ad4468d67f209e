"""An agent or a graph was stopped by its limit of turns, or by another limit on its work."""

from __future__ import annotations

import re
from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.events import STOPPED_EARLY

_LIMIT = re.compile(
    r"max(?:imum)?[ _]?(?:number of )?(?:turns|iterations|steps)|recursion[ _]limit"
    r"|GraphRecursionError|UsageLimitExceeded|(?:turn|iteration|call)[ _]?limit",
    re.IGNORECASE,
)


def find(facts: Facts) -> Iterator[Finding]:
    found = False
    for span in facts.run.spans:
        if span.error and span.error.type == STOPPED_EARLY:
            yield Finding(span, f"{label(span)} was stopped early: {quote(span.error.message)}")
        elif span.error and facts.origin(span) is span and _LIMIT.search(str(span.error)[:500]):
            found = True
            yield Finding(span, f"{label(span)} reached its turn limit: {quote(str(span.error))}")
    error = facts.run.error
    if error and not found and _LIMIT.search(str(error)[:500]):
        message = f"the run reached its turn limit: {quote(str(error))}"
        yield Finding(facts.span(facts.run.origin), message)


RULE = Rule(find, weight=30)
