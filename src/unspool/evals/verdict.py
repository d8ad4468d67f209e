"""From trials to the result of a case, and from cases to the totals and their summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from fractions import Fraction

from unspool.evals.outcome import total
from unspool.evals.result import VERDICTS, CaseResult, EvalTotals, Figures, Trial, Verdict
from unspool.model.text import plural

CHANCE = Fraction(1, 20)
_GAIN = {"worse": -1, "better": 1}


def conclude(case: CaseResult) -> None:
    """Most of its trials decide, and a tie goes to the worse. One error makes it an error."""
    trials = case.trials
    gains = Counter(_gain(trial) for trial in trials if trial.result != "error")
    case.runs, case.flaky = [trial.run for trial in trials if trial.run], len(gains) > 1
    usual = max(sorted(gains), key=gains.__getitem__, default=0)
    errors = [trial for trial in trials if trial.result == "error"]
    typical = errors or [trial for trial in trials if _gain(trial) == usual]
    shown = min(typical, key=lambda trial: VERDICTS.index(trial.result))
    case.result, case.reasons = shown.result, list(shown.reasons)
    if case.flaky:
        counts = Counter(trial.result for trial in trials)
        parts = [f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]]
        odd = next(trial for trial in trials if _gain(trial))
        told = [f"flaky: of {len(trials)} runs, {', '.join(parts)}", *odd.reasons[:1]]
        case.reasons = list(dict.fromkeys(told + case.reasons))
        case.result = "changed" if case.result == "same" else case.result
    if ended := [trial.figures for trial in trials if trial.complete]:
        case.after = _sum(ended, len(ended))


def _gain(trial: Trial) -> int:
    return _GAIN.get(trial.result, 0)


def _sum(figures: Sequence[Figures], divisor: int = 1) -> Figures:
    sums = (total(column) for column in zip(*map(astuple, figures), strict=True))
    return Figures(*(None if value is None else value / divisor for value in sums))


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
        _sum([case.before for case in ended]),
        _sum([case.after for case in ended]),
    )


def _chance_of(flaky: list[CaseResult]) -> Fraction:
    """An exact permutation test. If nothing changed, any run of a case might be the kept one."""
    sums = {Fraction(0): Fraction(1)}
    observed = Fraction(0)
    for case in flaky:
        gains = [0, *(_gain(trial) for trial in case.trials if trial.result != "error")]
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
        steady = sum(case.result in _GAIN and not case.flaky for case in cases)
        subject = "their difference" if steady else "the difference"
        chance = "within chance" if totals.within_chance else "more than chance would explain"
        words += f"; {totals.flaky} flaky, and {subject} is {chance}"
    return words
