"""`unspool.evaluate`: run a suite's cases side by side, and store what was found."""

from __future__ import annotations

import os
import shlex
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial

from unspool.analysis.asking import first_input
from unspool.analysis.load import Follower
from unspool.evals import keeping, verdict
from unspool.evals.checks import Checks
from unspool.evals.functions import Check, named_check
from unspool.evals.judge import Judge
from unspool.evals.known_tools import KnownTools, runs_at
from unspool.evals.result import SUMMARY_LABEL, CaseResult, Evaluation, Trial
from unspool.evals.suites import Case, Suite, shown, suite_named
from unspool.evals.totals import summary_of, totals_of
from unspool.evals.trial import Setup, run_trial
from unspool.experiments.budget import Budget
from unspool.launch.changes import swaps_from
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.model.runs import iso_time
from unspool.model.scores import EVAL_AUTHOR, Score, eval_score_id
from unspool.model.text import one_line, plural
from unspool.recorder import scores
from unspool.recorder.runs import OpenRun
from unspool.settings import Settings, load_settings
from unspool.store.locate import find_run
from unspool.store.scores import edit_log

MAX_REPEAT = 100
MAX_JOBS = 64
INTERRUPTED = "interrupted"
_ANSWER_CHARS = 2000


def evaluate(
    suite: str | os.PathLike[str],
    *,
    command: str | Sequence[str] = (),
    model: str | Iterable[str] = (),
    repeat: int = 1,
    jobs: int | None = None,
    max_cost: float | None = None,
    live_tools: str | Iterable[str] = (),
    allow_hosts: str | Iterable[str] = (),
    allow_writes: str | Iterable[str] = (),
    checks: Iterable[Check | str] = (),
    judge: str | None = None,
    judge_model: str | None = None,
    accept: bool = False,
    progress: Callable[[int, int], object] | None = None,
    dir: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Run a suite's cases against today's code, as `unspool eval` does with the same options.

    A check is a function from a `Run` to a score, where more is better, or to (score, comment).
    `progress` is told how many runs have ended, and of how many. Ctrl-C gives what has finished.
    """
    _check_numbers(repeat, jobs, max_cost)
    if bool(judge) != bool(judge_model):
        hint = 'write --judge "Did it answer the question?" --judge-model gpt-4.1-mini'
        raise UnspoolError("a judge needs both a question and a model", hint=hint)
    found, settings = suite_named(suite), load_settings(dir=dir)
    cases, budget, swaps = found.cases(), Budget(max_cost, settings), swaps_from(_listed(model))
    asked = Judge(judge, judge_model, settings, budget) if judge and judge_model else None
    functions = dict(map(named_check, checks))
    began, stored = time.time(), _open_summary(found, settings)
    tapes = [case.run for case in cases if not case.problem]
    setup = Setup(
        stored.id,
        found.name,
        settings,
        Checks(functions, asked),
        budget,
        KnownTools(partial(runs_at, tapes)),
        command=shlex.split(command) if isinstance(command, str) else command,
        models=swaps,
        live_tools=_listed(live_tools),
        allow_hosts=_listed(allow_hosts),
        allow_writes=_listed(allow_writes),
        tapes=tapes,
    )
    results = _run_all(cases, setup, repeat, jobs, progress)
    stopped = budget.refusal
    if setup.cancelled.is_set():
        stopped = f"{INTERRUPTED}, with {plural(len(cases) - len(results), 'case')} not finished"
    elif accept:
        for case, result in zip(cases, results, strict=True):
            _accept(found, case, result, settings)
    totals = totals_of(results, asked.costs if asked else [])
    took_s, summary = round(time.time() - began, 3), summary_of(results, totals)
    models = _listed(model)
    evaluation = Evaluation(
        stored.id,
        found.name,
        iso_time(began),
        took_s,
        repeat,
        models,
        stopped,
        summary,
        totals,
        results,
    )
    if reworded := {name for r in results for t in r.trials for name in t.free_arguments}:
        evaluation.free_arguments = sorted({*found.free_arguments(), *reworded})
    stored.add_info({Info.EVAL: evaluation.to_json()})
    stored.finish("ok")
    return evaluation


def check_offline(suite: Suite, names: Collection[str]) -> list[CaseResult]:
    """Run these cases against today's code, with nothing live and no run stored."""
    every, settings = suite.cases(), load_settings()
    cases = [case for case in every if case.name in names]
    tools = KnownTools(partial(runs_at, [case.run for case in every]))
    with tempfile.TemporaryDirectory(prefix="unspool-check-") as store:
        settings = settings._replace(dir=store, prune_older_than=None, prune_max_size=None)
        setup = Setup("", suite.name, settings, Checks({}, None), Budget(None, settings), tools)
        setup.is_offline = True
        results = _run_all(cases, setup, 1, None, None)
    if setup.cancelled.is_set():
        raise KeyboardInterrupt
    return results


def _listed(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_numbers(repeat: int, jobs: int | None, max_cost: float | None) -> None:
    for name, value, most in (("repeat", repeat, MAX_REPEAT), ("jobs", jobs, MAX_JOBS)):
        if value is not None and not 1 <= value <= most:
            raise UnspoolError(f"`{name}` cannot be {value}", hint=f"give 1 to {most}")
    if max_cost is not None and not max_cost >= 0:
        raise UnspoolError(f"the most to spend cannot be {max_cost}", hint="give dollars, as 0.5")


def _processors() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 2, 8)


def _open_summary(suite: Suite, settings: Settings) -> OpenRun:
    if not settings.content:
        raise UnspoolError("an eval compares the content of runs", hint="turn `content` on for it")
    data = {Info.META: SUMMARY_LABEL | {"suite": suite.name}}
    run = OpenRun.create(f"eval {suite.name}", settings, data)
    if not run.stored:
        raise UnspoolError("an eval is stored as runs, and needs a store", hint="give --dir")
    return run


def _run_all(
    cases: list[Case],
    setup: Setup,
    repeat: int,
    jobs: int | None,
    progress: Callable[[int, int], object] | None,
) -> list[CaseResult]:
    """Those that have a finished trial, in the order of the file."""
    results = [
        CaseResult(case.name, None, [], "error", [], known_failure=case.known_failure)
        for case in cases
    ]
    pairs = list(zip(cases, results, strict=True)) * repeat
    with ThreadPoolExecutor(jobs or _processors()) as pool:
        try:
            trials = [pool.submit(_try, case, result, setup) for case, result in pairs]
            if progress:
                progress(0, len(trials))
            for done, trial in enumerate(as_completed(trials), 1):
                trial.result()
                if progress:
                    progress(done, len(trials))
        except BaseException as error:
            setup.cancelled.set()
            pool.shutdown(cancel_futures=True)
            if not isinstance(error, KeyboardInterrupt):
                raise
    finished = [result for result in results if result.trials]
    for result in finished:
        verdict.conclude(result)
    return finished


def _try(case: Case, result: CaseResult, setup: Setup) -> None:
    try:
        if case.problem:
            raise UnspoolError(case.problem)
        if not case.run.is_file():
            raise UnspoolError(f"its run {shown(case.run)} is missing")
        kept = Follower(case.run, setup.settings.prices).refresh()
        result.kept, result.kept_file, result.question = kept.id, shown(case.run), first_input(kept)
        trial, before = run_trial(case, kept, setup)
        result.before, result.kept_answer = before.figures, _short(before.answer)
        trial.answer = _short(trial.answer)
    except UnspoolError as error:
        trial = Trial(None, "error", ["; ".join(filter(None, (error.message, error.hint)))])
    except Exception as error:  # One odd file must not cost the results of the others.
        said = f"{type(error).__name__}: {one_line(str(error), 200)}"
        trial = Trial(None, "error", [f"unspool could not run it: {said}"])
    if trial.complete or not setup.cancelled.is_set():
        _store_scores(trial, setup.settings)
        result.trials.append(trial)


def _short(text: str | None) -> str | None:
    return text if text is None or len(text) <= _ANSWER_CHARS else f"{text[:_ANSWER_CHARS]}…"


def _store_scores(trial: Trial, settings: Settings) -> None:
    if trial.run is None:
        return
    given = [(check.name, check.after, check.comment) for check in trial.checks]
    lines: list[Score] = []
    for name, value, comment in [("eval", trial.result, "; ".join(trial.reasons)), *given]:
        words = comment and comment[: scores.MAX_CHARS["comment"]]
        name = name[: scores.MAX_CHARS["name"]]
        id = eval_score_id(trial.run, name)
        draft = Score(id, trial.run, None, name, value, words, EVAL_AUTHOR, time.time())
        with suppress(UnspoolError):  # It has no value, as where the run was ended early.
            lines.append(scores.cleaned(draft, settings))
    edit_log(find_run(trial.run, settings.store), lambda log: lines)


def _accept(suite: Suite, case: Case, result: CaseResult, settings: Settings) -> None:
    """A case that is as it was keeps its file, so that no commit is made for nothing."""
    usual = [t for t in result.trials if verdict.gain_of(t) == verdict.GAINS.get(result.result, 0)]
    trial = next((each for each in usual if each.result == result.result), usual[0])
    if trial.run is None or not all(each.complete for each in result.trials):
        result.reasons.append("not accepted, as it did not reach its end")
    elif trial.result != "same" or trial.live_calls:
        try:
            keeping.accept(Follower(find_run(trial.run, settings.store)).refresh(), case.run)
        except UnspoolError as error:
            result.reasons.append(f"not accepted, as {error.message}; {error.hint}")
            return
        result.accepted = True
        if case.known_failure and trial.result == "better":
            with suppress(UnspoolError):  # The file is broken elsewhere, which is reported.
                keeping.forget_failure(suite, case.name)
