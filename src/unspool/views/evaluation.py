"""An eval's result in words that the terminal and the reports share."""

from __future__ import annotations

from unspool.evals.result import VERDICTS, CaseResult, Evaluation, Figures
from unspool.model.text import one_line, plural
from unspool.model.wording import duration
from unspool.views.terminal.words import cost

_NAMED = 5


def in_order(evaluation: Evaluation) -> list[CaseResult]:
    """What needs attention comes first."""
    return sorted(evaluation.cases, key=lambda case: VERDICTS.index(case.result))


def result_words(case: CaseResult) -> str:
    return case.result + ", flaky" * case.flaky + ", accepted" * case.accepted


def changes(before: Figures, after: Figures) -> list[str]:
    """In cost, tokens and time."""
    pairs = (
        (before.cost_usd, after.cost_usd),
        (before.tokens, after.tokens),
        (before.time_s, after.time_s),
    )
    return [_change(*pair) for pair in pairs]


def _change(before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return "?"
    if not before:
        return "new" if after else "0%"
    percent = round(100 * (after / before - 1))
    return f"{percent:+,}%" if percent else "0%"


def totals_phrases(evaluation: Evaluation) -> list[str]:
    """What the cases would take with nothing served, for as far as that is known."""
    before, after = evaluation.totals.before, evaluation.totals.after
    rows = (
        ("cost", cost, before.cost_usd, after.cost_usd),
        ("tokens", "{:,.0f}".format, before.tokens, after.tokens),
        ("time in calls", duration, before.time_s, after.time_s),
    )
    return [
        f"{name} {text(old)} → {text(new)} ({_change(old, new)})"
        for name, text, old, new in rows
        if old is not None and new is not None
    ]


def left_out_words(evaluation: Evaluation) -> str:
    """Empty where the totals cover every case."""
    if not (names := evaluation.totals.left_out) or not totals_phrases(evaluation):
        return ""
    listed = ", ".join(map(one_line, names[:_NAMED])) + ", …" * (len(names) > _NAMED)
    return f"these totals leave out {plural(len(names), 'case')} that ended early: {listed}"


def spending_words(evaluation: Evaluation) -> str:
    totals = evaluation.totals
    if not totals.live_calls:
        return "no live call"
    paid = "at an unknown cost" if totals.spent_usd is None else f"for {cost(totals.spent_usd)}"
    return f"{plural(totals.live_calls, 'live call')} {paid}"
