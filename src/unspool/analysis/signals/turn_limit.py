"""An agent or a graph was stopped by its limit of turns, or by another limit on its work."""

from __future__ import annotations

import re
from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.events import STOPPED_EARLY
from unspool.model.runs import ErrorInfo

_TURNS = re.compile(
    r"max(?:imum)?[ _]?(?:number of )?(?:turns|iterations|steps)|recursion[ _]limit"
    r"|GraphRecursionError|(?:turn|iteration|request_)[ _]?limit",
    re.IGNORECASE,
)
# Those of Pydantic AI, LangChain and Google's ADK. A service's quota has names much like these.
_OTHER_LIMITS = (
    *("UsageLimitExceeded", "ModelCallLimitExceededError", "ToolCallLimitExceededError"),
    "LlmCallsLimitExceededError",
)
# What fails in one of these is a service or the program's own work, and no agent's loop.
_CALLS = ("tool", "model", "http", "command", "retrieval")


def find(facts: Facts) -> Iterator[Finding]:
    run, errors = facts.run, set()
    for span in run.spans:
        if span.error is None:
            continue
        if span.error.type == STOPPED_EARLY:
            yield Finding(span, f"{label(span)} was stopped early: {quote(span.error.message)}")
        elif facts.origin(span) is span:
            errors.add(str(span.error))
            is_loop = span.kind not in _CALLS or span.totals.model_calls > bool(span.call)
            if is_loop and (reached := _reached(span.error)):
                yield Finding(span, f"{label(span)} {reached}")
    if run.error and str(run.error) not in errors and (reached := _reached(run.error)):
        yield Finding(facts.span(run.origin), f"the run {reached}")


def _reached(error: ErrorInfo) -> str | None:
    if _TURNS.search(str(error)[:500]):
        return f"reached its turn limit: {quote(str(error))}"
    is_other = error.type.rpartition(".")[2] in _OTHER_LIMITS
    return f"reached a limit on its work: {quote(str(error))}" if is_other else None


RULE = Rule(find, weight=30)
