"""Run one case once against today's code, and check what came of it."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from unspool.analysis.effects import Effects
from unspool.analysis.replays import live_calls
from unspool.evals.calls import CallChanges
from unspool.evals.checks import Checked, Checks
from unspool.evals.files import file_changes
from unspool.evals.known_tools import KnownTools, free_text_of
from unspool.evals.outcome import Outcome
from unspool.evals.result import Trial
from unspool.evals.suites import Case, shown
from unspool.evals.verdict import Finding, trial_of
from unspool.evals.watching import Watch, spending_in
from unspool.experiments.budget import Budget
from unspool.launch.commands import agent_command, arguments_of, interpreter
from unspool.launch.launched import replay_command
from unspool.launch.receipt import tolerance_in_words
from unspool.launch.replay import Replay
from unspool.model.errors import UnspoolError
from unspool.model.events import Lacks
from unspool.model.keys import Attr, Info, had_hooks
from unspool.model.runs import Run, Span
from unspool.model.text import one_line
from unspool.playback import ledger as facts
from unspool.settings import Settings, changed
from unspool.values.masking.masker import masker_for


@dataclass
class Setup:
    """What all trials of an eval share. If it `is_offline`, a call that differs is an error."""

    id: str
    suite: str
    settings: Settings
    checks: Checks
    budget: Budget
    tools: KnownTools
    command: Sequence[str] = ()
    models: dict[str, str] = field(default_factory=dict)
    live_tools: Sequence[str] = ()
    allow_hosts: Sequence[str] = ()
    allow_writes: Sequence[str] = ()
    tapes: Sequence[Path] = ()
    is_offline: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event)


def run_trial(case: Case, kept: Run, setup: Setup) -> tuple[Trial, Outcome]:
    """With the kept run as this case sees it. Raises `UnspoolError` if it cannot start."""
    replay, settings = _replay_of(case, kept, setup), setup.settings
    logs = [*settings.allow_writes, *setup.allow_writes]
    effects_in = partial(Effects, read_only=settings.read_only_tools, logs=logs)
    free, is_action = free_text_of(kept, case.free_arguments), effects_in([kept]).is_action
    tools = (span for span in kept.spans if span.kind in ("tool", "retrieval", "http"))
    replay.facts.append(facts.MayBeReworded(free, tuple(t.id for t in tools if not is_action(t))))
    run, why_ended = _run(case, replay, setup)
    held = [span for span in run.spans if span.attrs.get(Attr.REPLAY) == "held"]
    before = Outcome(kept, settings, scope=replay.ledger.scope)
    after = Outcome(run, settings, complete=not (why_ended or held))
    # An older recording saw no command and no file, and one of a block of code no file.
    has_commands = not replay.tape.lacks(Lacks.COMMANDS)
    has_files = has_commands and before.is_whole and Info.COMMAND in kept.info
    changes = CallChanges(case, before, after, effects_in([kept, run]), free, has_commands)
    checked = Checked(list(changes.findings()))
    if after.complete and has_files and not replay.receipt.inexact:
        checked.findings += file_changes(before, after, replay)
    if held or not why_ended:
        setup.checks.apply(checked, case, before, after)
    if not after.complete:
        checked.findings.append(_early_end(checked, held, why_ended))
    elif words := _why_not_here(checked, replay, run):
        checked.findings.append(Finding("unchecked", words))
        after.complete = False
    try:
        setup.tools.check(case.expected, kept, run)
    except UnspoolError as error:
        checked.findings.append(Finding("unchecked", f"{error.message}; {error.hint}"))
    checked.findings += _remarks(checked, replay, after)
    trial = trial_of(
        run.id, checked.findings, complete=after.complete, known_failure=case.known_failure
    )
    trial.checks, trial.tolerated = checked.checks, replay.receipt.tolerated
    trial.live_calls, trial.spent_usd = len(live_calls(run)), spending_in(run).dollars
    if after.complete:
        trial.answer, trial.figures = after.answer, after.figures
    return trial, before


def _replay_of(case: Case, kept: Run, setup: Setup) -> Replay:
    settings = changed(setup.settings, tools=(*setup.settings.tools, *case.tools), console=False)
    if setup.is_offline:
        replay = Replay(kept, settings._replace(allow_writes=()))
        replay.plan.is_unasked = True
        return replay
    replay = Replay(
        kept,
        settings,
        models=setup.models,
        live_tool_names=setup.live_tools,
        allowed_hosts=(*case.allow_hosts, *setup.allow_hosts),
        holds_tools=True,
        allowed_writes=setup.allow_writes,
    )
    replay.plan.asks_leave = setup.budget.limit is not None
    lenders = (str(path.absolute()) for path in setup.tapes if path != case.run)
    replay.facts.append(facts.Lenders(tuple(lenders)))
    replay.labels = {"eval": setup.id, "suite": setup.suite, "case": case.name}
    return replay


def _run(case: Case, replay: Replay, setup: Setup) -> tuple[Run, str | None]:
    """The new run, and why it did not come to an end of its own, if it did not."""
    argv, is_agent = _command(case, setup.command), bool(case.agent and not setup.command)
    watch = Watch(replay, case.timeout_s, setup.budget, setup.cancelled)
    with tempfile.TemporaryFile() as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": errors}
        replay_command(
            replay,
            argv,
            str(case.cwd),
            whole_program=not is_agent,
            streams=streams,
            wait=watch.wait,
        )
        last_words = _last_line(errors, replay.settings)
    run = watch.settle()
    return run, watch.why or _why_ended(run, replay, last_words)


def _command(case: Case, given: Sequence[str]) -> list[str]:
    """A command for the whole suite gets each case's arguments, unless it has its own."""
    if not case.cwd.is_dir():
        raise UnspoolError(f"its folder {shown(case.cwd)} does not exist")
    if given:
        words = [*given, *(() if arguments_of(given) else arguments_of(case.command))]
    elif case.agent:
        return agent_command(case.agent, ())
    elif not (words := list(case.command)):
        raise UnspoolError(
            "it has no command",
            hint="give it `command` or `agent` in the cases file, or add `-- python agent.py`",
        )
    if words[0] == "python" or words[0].endswith(".py"):
        words = [interpreter(), *words[words[0] == "python" :]]
    script = next((word for word in words[1:2] if word.endswith(".py")), "")
    if not (case.cwd / script).exists():
        raise UnspoolError(f"{shown(case.cwd / script)} does not exist")
    return words


def _last_line(errors: IO[bytes], settings: Settings) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4000))
    text = masker_for(settings).mask(errors.read().decode(errors="replace"))
    return one_line(text.strip().rpartition("\n")[2], 200)


def _why_ended(run: Run, replay: Replay, last_words: str) -> str | None:
    for fact in replay.ledger.of(facts.Ended):
        return fact.words
    for mismatch in replay.mismatches:
        if mismatch.kind != "ending":
            # That of a replay which is not stored would name a run that is gone.
            remedy = f"; {mismatch.remedy}" * bool(mismatch.remedy and replay.plan.is_fork)
            return one_line(" ".join([mismatch.where, *mismatch.details]) + remedy, 400)
    calls = [span for span in live_calls(run) if span.kind == "model"]
    failed = [span for span in calls if span.status == "failed"]
    if failed and (run.exit_code or failed[-1] is calls[-1]):
        warned = "".join(f"; {fact.words}" for fact in replay.ledger.of(facts.Warned)[:2])
        error = one_line(str(failed[-1].error), 200)
        return f"the live call to {one_line(failed[-1].name)} failed: {error}{warned}"
    if not had_hooks(run.info) and not run.spans:
        return f"nothing was recorded of its command: {last_words or 'no Python'}"
    return None


def _early_end(checked: Checked, held: list[Span], why: str | None) -> Finding:
    """A new action is a result, whatever would have followed it."""
    if {span.id for span in held} & {finding.span for finding in checked.findings}:
        return Finding("remark", "it was ended there, as no tape holds that call")
    return Finding("unchecked", f"it did not reach its end: {why}")


def _why_not_here(checked: Checked, replay: Replay, run: Run) -> str | None:
    """Where the replay lacked something and no model was asked, a failure may be its doing."""
    fails = any(finding.kind in ("loss", "lost answer") for finding in checked.findings)
    if fails and replay.receipt.inexact and not live_calls(run):
        return f"it fails, and cannot be replayed exactly here: {replay.receipt.inexact[0]}"
    return None


def _remarks(checked: Checked, replay: Replay, new: Outcome) -> list[Finding]:
    found = _loans(replay)
    if not checked.is_same:  # It may be the replay's doing, and not the program's.
        found += [Finding("remark", words) for words in replay.receipt.inexact[:3]]
    if replay.plan.models and new.complete and not spending_in(new.run).calls:
        found.append(Finding("remark", "--model changed none of its calls"))
    replay.receipt.tolerate("the result", checked.tolerated)
    return found + _doubts(replay.receipt.tolerated)


def _doubts(tolerated: list[dict[str, str]]) -> list[Finding]:
    """The tolerances that may hide a difference. What a tool is given matters most."""
    labels = {"mask": "not compared", "unproven": "taken for fresh"}
    doubtful = (each for each in tolerated if each["kind"] in labels)
    first = sorted(doubtful, key=lambda each: not each["where"].startswith("tool"))[:3]
    return [Finding("remark", f"{labels[t['kind']]}: {tolerance_in_words(t)}") for t in first]


def _loans(replay: Replay) -> list[Finding]:
    return [
        Finding("remark", f"{one_line(loan.tool)} was answered from {Path(loan.tape).stem}")
        for loan in replay.ledger.of(facts.Borrowed)
    ]
