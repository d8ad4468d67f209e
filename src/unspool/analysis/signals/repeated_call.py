"""A model made the same call again and again, and the result never changed."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from unspool.analysis.facts import Facts, label, reply_of
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.runs import Span
from unspool.model.text import one_line

REPEATS = 3
FAILED_REPEATS = 2


def find(facts: Facts) -> Iterator[Finding]:
    # Calls that the program makes by itself, in a loop or a retry policy, are its own business.
    asked = {request.answer.id for request in facts.requests if request.answer}
    sees_requests = any(reply_of(span).messages for span in facts.models)
    streaks: dict[tuple[str | None, str, str], list[Span]] = defaultdict(list)
    for span in facts.spans("tool"):
        if not facts.has_content(span) or span.status in ("running", "paused", "interrupted"):
            continue
        if span.id not in asked and (sees_requests or span.agent is None):
            continue
        streak = streaks[facts.lanes[span.id], span.name, json.dumps(span.input, sort_keys=True)]
        if streak and _outcome(facts, streak[-1]) != _outcome(facts, span):
            streak.clear()
        streak.append(span)
    for streak in streaks.values():
        first = streak[0]
        if len(streak) >= (FAILED_REPEATS if facts.tool_error(first) else REPEATS):
            result = one_line(_outcome(facts, first), 80)
            message = (
                f"{label(first)} was called {len(streak)} times with {one_line(first.input, 80)}"
                f" and gave the same result each time: {result}"
            )
            yield Finding(first, message, {"count": len(streak), "spans": [s.id for s in streak]})


def _outcome(facts: Facts, span: Span) -> Any:
    return facts.tool_error(span) or span.output


RULE = Rule(find, weight=60)
