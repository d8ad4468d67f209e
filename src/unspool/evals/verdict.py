"""From what was found in a run to its result, and from a case's runs to the result of the case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Literal, NamedTuple

from unspool.evals.result import VERDICTS, CaseResult, Trial, Verdict, summed

Kind = Literal[
    "unchecked",
    "new action",
    "other order",
    "lost answer",
    "lost action",
    "loss",
    "gain",
    "difference",
    "remark",
]
# What each kind of finding makes of a case, and of a known failure. The first result of
# `_FIRST` that a run has is its own.
TABLE: dict[Kind, tuple[Verdict, Verdict]] = {
    "unchecked": ("error", "error"),
    "new action": ("worse", "worse"),
    "other order": ("worse", "worse"),
    "lost answer": ("worse", "worse"),
    "lost action": ("worse", "changed"),
    "loss": ("worse", "worse"),  # A new failure, a broken expectation or a lower score.
    "gain": ("better", "better"),
    "difference": ("changed", "changed"),
    "remark": ("same", "same"),
}
_FIRST: tuple[Verdict, ...] = ("error", "worse", "better", "changed", "same")
GAINS = {"worse": -1, "better": 1}


class Finding(NamedTuple):
    """`span` is the id of a new action, and `free_argument` what would allow a reworded one."""

    kind: Kind
    reason: str
    span: str = ""
    free_argument: str = ""


def trial_of(
    run: str | None, findings: Collection[Finding], *, complete: bool, known_failure: bool = False
) -> Trial:
    """A run that is not `complete` never passes, as nobody knows how it would have ended."""
    ranked = [(_FIRST.index(TABLE[each.kind][known_failure]), each.reason) for each in findings]
    result = _FIRST[min((rank for rank, _ in ranked), default=-1)]
    reasons = dict.fromkeys(reason for _, reason in sorted(ranked, key=lambda pair: pair[0]))
    trial = Trial(run, result if complete or result == "worse" else "error", list(reasons))
    trial.complete, trial.new_action = complete, any(f.kind == "new action" for f in findings)
    trial.free_arguments = sorted({each.free_argument for each in findings} - {""})
    return trial


def conclude(case: CaseResult) -> None:
    """One error decides, or else one new action or early end, or else most of the runs.

    A tie goes to the worse.
    """
    trials = case.trials
    gains = Counter(gain_of(trial) for trial in trials if trial.result != "error")
    case.runs, case.flaky = [trial.run for trial in trials if trial.run], len(gains) > 1
    usual = max(sorted(gains), key=gains.__getitem__, default=0)
    deciding = (
        [trial for trial in trials if trial.result == "error"]
        or [trial for trial in trials if trial.new_action or not trial.complete]
        or [trial for trial in trials if gain_of(trial) == usual]
    )
    shown = min(deciding, key=lambda trial: VERDICTS.index(trial.result))
    case.result, case.reasons = shown.result, list(shown.reasons)
    if case.flaky:
        counts = Counter(trial.result for trial in trials)
        parts = [f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]]
        odd = shown if gain_of(shown) else next(trial for trial in trials if gain_of(trial))
        told = [f"flaky: of {len(trials)} runs, {', '.join(parts)}", *odd.reasons[:1]]
        case.reasons = list(dict.fromkeys(told + case.reasons))
        case.result = "changed" if case.result == "same" else case.result
    if ended := [trial.figures for trial in trials if trial.complete]:
        case.after = summed(ended, len(ended))


def gain_of(trial: Trial) -> int:
    return GAINS.get(trial.result, 0)
