"""An agent or a graph was stopped by its limit of turns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, quote
from unspool.analysis.signals.rule import Finding, Rule

_LIMIT = re.compile(
    r"max(?:imum)?[ _]?(?:number of )?(?:turns|iterations|iters?\b|steps|handoffs|node executions)"
    r"|recursion[ _]limit|GraphRecursionError|UsageLimitExceeded"
    r"|(?:turn|iteration|call)[ _]?limit|limit_turns",
    re.IGNORECASE,
)


def find(facts: Facts) -> Iterator[Finding]:
    found = False
    for span in facts.run.spans:
        if span.error and facts.origin(span) is span and _LIMIT.search(str(span.error)[:500]):
            found = True
            yield Finding(span, f"{label(span)} reached its turn limit: {quote(str(span.error))}")
    error = facts.run.error
    if error and not found and _LIMIT.search(str(error)[:500]):
        message = f"the run reached its turn limit: {quote(str(error))}"
        yield Finding(facts.span(facts.run.origin), message)


RULE = Rule(find, weight=30)
