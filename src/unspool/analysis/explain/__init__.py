"""Say what went wrong in a run: a verdict, six things to check, and the evidence."""

from __future__ import annotations

from unspool.analysis.explain import checks, story
from unspool.analysis.explain.result import Explanation
from unspool.analysis.explain.verdict import verdict
from unspool.analysis.facts import Facts
from unspool.analysis.signals import apply_rules
from unspool.model.runs import Run
from unspool.model.why import stored_in

__all__ = ["Explanation", "explain"]


def explain(run: Run, expect_tool: str | None = None) -> Explanation:
    facts = Facts(run)
    signals = apply_rules(facts, hints=False)
    text, span = verdict(facts, signals)
    explanation = Explanation(
        run=run.id,
        name=run.name,
        status=run.status,
        verdict=text,
        span=span.id if span else None,
        signals=signals,
        hints=apply_rules(facts, hints=True),
        agents=story.agents(facts),
        context=story.context(facts),
        hops=story.hops(facts),
        routes=story.routes(facts),
        tool_calls=story.tool_calls(facts),
        pauses=story.pauses(facts),
        severity="warning" if signals and run.status == "ok" else run.status,
        why=stored_in(run.info),
    )
    if expect_tool is not None:
        explanation.expected_tool = checks.expected_tool(facts, explanation, expect_tool)
    explanation.checks = checks.six_checks(facts, explanation)
    return explanation
