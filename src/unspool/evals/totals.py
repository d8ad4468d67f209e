"""From the results of the cases to an eval's totals and their summary."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction

from unspool.evals.result import VERDICTS, CaseResult, EvalTotals, Verdict, summed, total
from unspool.evals.verdict import GAINS, gain_of
from unspool.model.text import plural

CHANCE = Fraction(1, 20)


def totals_of(cases: list[CaseResult], judge_costs: list[float | None]) -> EvalTotals:
    counts: Counter[Verdict] = Counter(case.result for case in cases)
    trials = [trial for case in cases for trial in case.trials]
    ended = [case for case in cases if any(trial.complete for trial in case.trials)]
    flaky = [case for case in cases if case.flaky]
    return EvalTotals(
        len(cases),
        counts["same"],
        counts["changed"],
        counts["better"],
        counts["worse"],
        counts["error"],
        len(flaky),
        sum(trial.live_calls for trial in trials) + len(judge_costs),
        total([*(trial.spent_usd for trial in trials), *judge_costs]),
        _chance_of(flaky) > CHANCE if flaky else None,
        summed([case.before for case in ended]),
        summed([case.after for case in ended]),
        [case.name for case in cases if not any(trial.complete for trial in case.trials)],
    )


def _chance_of(flaky: list[CaseResult]) -> Fraction:
    """An exact permutation test. If nothing changed, any run of a case might be the kept one."""
    sums = {Fraction(0): Fraction(1)}
    observed = Fraction(0)
    for case in flaky:
        gains = [0, *(gain_of(trial) for trial in case.trials if trial.result != "error")]
        shifts = [Fraction(sum(gains) - kept, len(gains) - 1) - kept for kept in gains]
        observed += shifts[0]
        joined: dict[Fraction, Fraction] = {}
        for shift, count in Counter(shifts).items():
            for value, chance in sums.items():
                joined[value + shift] = joined.get(value + shift, 0) + chance * count / len(gains)
        sums = joined
    return sum(
        (chance for value, chance in sums.items() if abs(value) >= abs(observed)), Fraction()
    )


def summary_of(cases: list[CaseResult], totals: EvalTotals) -> str:
    counts = {verdict: getattr(totals, verdict) for verdict in VERDICTS}
    parts = [
        plural(n, word) if word == "error" else f"{n} {word}" for word, n in counts.items() if n
    ]
    words = f"{plural(totals.cases, 'case')}: {', '.join(parts) or 'none has finished'}"
    if totals.flaky:
        steady = sum(case.result in GAINS and not case.flaky for case in cases)
        subject = "their difference" if steady else "the difference"
        chance = "within chance" if totals.within_chance else "more than chance would explain"
        words += f"; {totals.flaky} flaky, and {subject} is {chance}"
    return words
