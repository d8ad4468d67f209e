"""Hold a new run against the kept one: actions, failures, expectations, functions and the judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unspool.analysis import actions
from unspool.analysis.comparing import comparer_for, paired
from unspool.evals.judge import Judge
from unspool.evals.outcome import Outcome
from unspool.evals.result import VERDICTS, CheckResult, Verdict
from unspool.evals.suites import Case
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.model.runs import Run
from unspool.model.scores import Value
from unspool.model.text import one_line
from unspool.values.compare import Tolerance

Check = Callable[[Run], Any]


class Finding(NamedTuple):
    verdict: Verdict
    reason: str


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)
    tolerated: list[Tolerance] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        """What could not be checked never passes, and nothing makes up for what is worse."""
        found = {finding.verdict for finding in self.findings}
        order: tuple[Verdict, ...] = ("error", "worse", "better", "changed")
        return next((verdict for verdict in order if verdict in found), "same")

    @property
    def reasons(self) -> list[str]:
        def rank(finding: Finding) -> tuple[bool, int]:
            return finding.verdict != self.verdict, VERDICTS.index(finding.verdict)

        return list(dict.fromkeys(finding.reason for finding in sorted(self.findings, key=rank)))

    def add(self, check: CheckResult) -> None:
        self.checks.append(check)
        self.findings += _from_values(check)


@dataclass
class Checks:
    functions: Mapping[str, Check]
    judge: Judge | None

    def of(self, case: Case, kept: Outcome, new: Outcome) -> Checked:
        checked = Checked([*_actions(case, kept, new), *_troubles(kept, new)])
        met = zip(case.expected.met_by(kept), case.expected.met_by(new), strict=True)
        for (name, before), (_, after) in met:
            checked.add(CheckResult(name, before, after))
        if new.complete:
            self._ask_others(checked, kept, new)
            if checked.verdict == "same":
                checked.findings += _wording(case, kept, new, checked.tolerated)
        elif checked.verdict == "better":  # Nobody knows how it would have ended.
            checked.findings = [_at_best_changed(finding) for finding in checked.findings]
        if case.known_failure and all(check.before is not False for check in checked.checks):
            words = "a known failure, but it has no expectation that the kept run fails"
            checked.findings.append(Finding("same", words))
        return checked

    def _ask_others(self, checked: Checked, kept: Outcome, new: Outcome) -> None:
        for name, function in self.functions.items():
            try:
                (before, _), (after, comment) = (_score(function, one.run) for one in (kept, new))
                checked.add(CheckResult(name, before, after, comment))
            except (Exception, SystemExit) as error:
                said = f"{type(error).__name__}: {one_line(str(error), 200)}"
                checked.findings.append(Finding("error", f"the check {name} raised {said}"))
        if self.judge is not None:
            try:
                then, now = self.judge.judge(kept), self.judge.judge(new)
                checked.add(CheckResult("judge", then.passed, now.passed, now.reason))
            except Exception as error:
                said = error.message if isinstance(error, UnspoolError) else one_line(str(error))
                checked.findings.append(Finding("error", f"the judge failed: {said}"))


def _at_best_changed(finding: Finding) -> Finding:
    return finding._replace(verdict="changed") if finding.verdict == "better" else finding


def _actions(case: Case, kept: Outcome, new: Outcome) -> Iterator[Finding]:
    found, expected = actions.compare((kept.run, new.run), kept.actions, new.actions), case.expected
    for action in found.only_b:
        is_wanted = any(call.fits(action) for call in expected.tools)
        is_again = any(action.tool == other.tool for other in found.both)
        # A known failure has to act otherwise in order to get better.
        is_fine = case.known_failure or (is_wanted and not is_again)
        yield Finding("changed" if is_fine else "worse", f"new action: {action}")
    for action in found.only_a if new.complete else ():
        is_fine = case.known_failure or any(expected)
        yield Finding("changed" if is_fine else "worse", f"no longer calls {action}")
    for first, second in found.swapped:
        is_fine = case.known_failure or first.tool == second.tool
        yield Finding("changed" if is_fine else "worse", f"now calls {second} before {first}")


def _troubles(kept: Outcome, new: Outcome) -> Iterator[Finding]:
    for trouble, words in new.troubles.items():
        if trouble not in kept.troubles:
            yield Finding("worse", words)
    called = {call.tool for call in new.calls}
    for (rule, tool), words in kept.troubles.items() if new.complete else ():
        if (rule, tool) not in new.troubles:
            # A tool that is not tried any more cannot fail, and that is no gain.
            gave_up = rule == "tool_error" and tool not in called
            yield Finding("changed" if gave_up else "better", f"gone: {words}")


def _wording(
    case: Case, kept: Outcome, new: Outcome, tolerated: list[Tolerance]
) -> Iterator[Finding]:
    comparer = comparer_for(kept.run, new.run)

    def differ(values_of: Callable[[Outcome], list[Any]]) -> bool:
        """In whichever order."""
        before, after = values_of(kept), values_of(new)
        pairs = paired(before, after, comparer)
        for i, j in pairs.items():
            tolerated.extend(comparer.changes(before[i], after[j]) or ())
        return not len(before) == len(pairs) == len(after)

    has_output = not case.agent and all(
        one.run.info.get(Info.OUTPUT) == "kept" for one in (kept, new)
    )
    if differ(lambda one: [one.answer]):
        yield Finding("changed", f'another answer: "{one_line(new.answer or "", 160)}"')
    elif differ(lambda one: [[call.tool, call.arguments] for call in one.calls]):
        yield Finding("changed", "the same answer and actions, with other reads or handoffs")
    elif _reordered(kept, new):
        yield Finding("changed", "the same answer and calls, in another order")
    elif differ(lambda one: one.choices):
        yield Finding("changed", "the same answer, with other retrieved documents or routes")
    elif differ(lambda one: one.replies):
        yield Finding("changed", "the same answer, with another wording on the way")
    elif differ(lambda one: one.results):
        yield Finding("changed", "the same answer, in another result")
    elif has_output and differ(lambda one: one.printed.split("\n")):
        yield Finding("changed", "the same answer, and other printed output")


def _reordered(kept: Outcome, new: Outcome) -> bool:
    """A check that now follows the action which it guarded is no action itself."""
    return bool(actions.compare((kept.run, new.run), kept.calls, new.calls).swapped)


def _score(function: Check, run: Run) -> tuple[Value, str | None]:
    given = function(run)
    value, comment = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    value = value.item() if hasattr(value, "item") else value  # A scalar of NumPy.
    if not isinstance(value, bool | int | float | str) or value != value:  # noqa: PLR0124
        raise TypeError(f"it must give a number, a boolean or a text, and gave {value!r}")
    return value, None if comment is None else str(comment)


def _from_values(check: CheckResult) -> Iterator[Finding]:
    """More is better."""
    before, after = check.before, check.after
    comment = f" ({one_line(check.comment, 200)})" if check.comment else ""
    if before is None or after is None:
        return
    if before == after:
        if after is False:
            yield Finding("same", f"still fails: {check.name}{comment}")
    elif isinstance(before, str) or isinstance(after, str):
        yield Finding("changed", f"{check.name}: {one_line(before)} → {one_line(after)}{comment}")
    elif isinstance(after, bool):
        words = f"now {'passes' if after else 'fails'}: {check.name}{comment}"
        yield Finding("better" if after else "worse", words)
    else:
        words = f"{check.name}: {before:g} → {after:g}{comment}"
        yield Finding("better" if after > before else "worse", words)
