"""Run one case once against today's code, watch over it, and check what came of it."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from unspool.analysis.actions import is_action
from unspool.analysis.load import Follower
from unspool.analysis.replays import live_calls
from unspool.evals.budget import Budget, spending_in
from unspool.evals.checks import Checked, Checks, Finding
from unspool.evals.outcome import Outcome
from unspool.evals.result import Trial
from unspool.evals.suites import Case, shown
from unspool.launch.commands import agent_command, arguments_of, interpreter
from unspool.launch.launched import replay_command
from unspool.launch.receipt import tolerance_in_words
from unspool.launch.replay import Replay
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr, had_hooks
from unspool.model.runs import Run
from unspool.model.text import one_line
from unspool.model.wording import call_preview
from unspool.playback import ledger as facts
from unspool.recorder.runs import OpenRun
from unspool.settings import Settings, changed
from unspool.values.masking.masker import masker_for

# A case hangs if it makes no call for this long, and twice as long as its recording took.
STALL_S = 45.0
_AFTER_ITS_END_S = 5.0
_TICK_S = 0.02


@dataclass
class Setup:
    """What all trials of an eval share."""

    id: str
    suite: str
    settings: Settings
    command: Sequence[str]
    models: dict[str, str]
    live_tools: Sequence[str]
    allow_hosts: Sequence[str]
    allow_writes: Sequence[str]
    tapes: Sequence[Path]
    checks: Checks
    budget: Budget
    cancelled: threading.Event


def run_trial(case: Case, kept: Run, setup: Setup) -> tuple[Trial, Outcome]:
    """With the kept run as this case sees it. Raises `UnspoolError` if it cannot start."""
    replay = Replay(
        kept,
        changed(setup.settings, tools=(*setup.settings.tools, *case.tools), console=False),
        models=setup.models,
        live_tool_names=setup.live_tools,
        allowed_hosts=(*case.allow_hosts, *setup.allow_hosts),
        holds_tools=True,
        allowed_writes=setup.allow_writes,
    )
    replay.plan.asks_leave = setup.budget.limit is not None
    replay.lenders = [str(path.absolute()) for path in setup.tapes if path != case.run]
    replay.labels = {"eval": setup.id, "suite": setup.suite, "case": case.name}
    argv, is_agent = _command(case, setup.command), bool(case.agent and not setup.command)
    keeper = _Keeper(case, replay, setup)
    with tempfile.TemporaryFile() as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": errors}
        replay_command(
            replay,
            argv,
            str(case.cwd),
            whole_program=not is_agent,
            streams=streams,
            wait=keeper.wait,
        )
        last_words = _last_line(errors, replay.settings)
    run = keeper.settle()
    stop = _stop_of(run, replay, setup, keeper.why, last_words)
    before = Outcome(kept, setup.settings, scope=replay.ledger.scope)
    after = Outcome(run, setup.settings, complete=stop is None)
    checked = (
        Checked() if stop and stop.verdict == "error" else setup.checks.of(case, before, after)
    )
    checked.findings += [*filter(None, [stop]), *_loans(replay)]
    if checked.verdict != "same":  # It may be the replay's doing, and not the program's.
        checked.findings += [Finding("same", words) for words in replay.receipt.inexact[:3]]
    spending = spending_in(run)
    if setup.models and after.complete and not spending.calls:
        checked.findings.append(Finding("same", "--model changed none of its calls"))
    replay.receipt.tolerate("the result", checked.tolerated)
    checked.findings += _doubts(replay.receipt.tolerated)
    trial = Trial(run.id, checked.verdict, checked.reasons, checked.checks)
    trial.tolerated = replay.receipt.tolerated
    trial.live_calls, trial.spent_usd = len(live_calls(run)), spending.dollars
    if after.complete:
        trial.complete, trial.answer, trial.figures = True, after.answer, after.figures
    return trial, before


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


class _Keeper:
    """Answers a program that asks for money, and ends one that hangs. `why` says why it did."""

    def __init__(self, case: Case, replay: Replay, setup: Setup) -> None:
        self._case, self._replay, self._setup = case, replay, setup
        self.why: str | None = None
        self._answered = self._granted = 0
        self._model = ""

    def wait(self, child: subprocess.Popen[Any], run: OpenRun) -> int:
        self._follower = Follower(run.path, self._setup.settings.prices)
        ledger = self._replay.ledger
        began = moved = time.monotonic()
        size, ended = 0, None
        while child.poll() is None:
            time.sleep(_TICK_S)
            now = time.monotonic()
            if size != (size := os.stat(self._replay.plan.ledger).st_size):
                ledger.refresh()
                moved = now
            if self._setup.budget.limit is not None:
                self._answer_requests()
            is_busy = len(ledger.of(facts.LiveBegan)) > len(ledger.of(facts.LiveEnded))
            if is_busy or self._answered < len(ledger.of(facts.AsksPermission)):
                moved = now
            ended = ended or (now if ledger.has(facts.Ended, facts.Diverged) else None)
            self.why = self._reason_to_end(now - began, now - moved)
            if self.why or (ended and now - ended > _AFTER_ITS_END_S):
                _kill(child)
        return child.wait()

    def settle(self) -> Run:
        run = self._follower.refresh()
        self._setup.budget.report(self, self._model, spending_in(run), 0)
        return run

    def _reason_to_end(self, running_s: float, quiet_s: float) -> str | None:
        if self._setup.cancelled.is_set():
            return "it was interrupted"
        if running_s > self._case.timeout_s:
            return f"it did not end within its `timeout` of {self._case.timeout_s:g}s"
        if quiet_s > STALL_S + 2 * self._replay.plan.recorded_s:
            return f"it hangs: it made no call for {quiet_s:.0f}s"
        return None

    def _answer_requests(self) -> None:
        ledger, budget = self._replay.ledger, self._setup.budget
        waiting = ledger.of(facts.AsksPermission)[self._answered :]
        if self._granted:
            spending = spending_in(run := self._follower.refresh())
            made = [span for span in live_calls(run) if span.call and span.ended is not None]
            retries = sum(note.kind == "retry" for span in run.spans for note in span.notes)
            budget.report(self, self._model, spending, max(0, self._granted - len(made) - retries))
        for request in waiting:
            if (leave := budget.ask(self, request.model, self._replay.source)) is None:
                return
            self._answered, self._granted = self._answered + 1, self._granted + leave
            self._model = request.model
            ledger.add(facts.Permission(request.number, "" if leave else str(budget.refusal)))


def _kill(child: subprocess.Popen[Any]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)  # It leads a group of its own.
    child.kill()
    child.wait()


def _last_line(errors: IO[bytes], settings: Settings) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4000))
    text = masker_for(settings).mask(errors.read().decode(errors="replace"))
    return one_line(text.strip().rpartition("\n")[2], 200)


def _stop_of(
    run: Run, replay: Replay, setup: Setup, why: str | None, last_words: str
) -> Finding | None:
    """Why the run did not come to an end of its own, if it did not."""
    ledger = replay.ledger
    tools = (span for span in run.spans if span.kind in ("tool", "retrieval"))
    held = [span for span in tools if span.attrs.get(Attr.REPLAY) == "held"]
    for span in held:
        if is_action(run, span, setup.settings.read_only_tools):
            return Finding("changed", "it was ended there, as no tape holds that call")
    for span in held:
        call, flag = call_preview(span.name, span.input, 160), shlex.quote(span.name)
        return Finding("error", f"no tape holds the read {call}; --live-tool {flag} lets it run")
    for words in (why, *(fact.words for fact in ledger.of(facts.Ended))):
        if words:
            return Finding("error", words)
    for mismatch in replay.mismatches:
        if mismatch.kind != "ending":
            remedy = f"; {mismatch.remedy}" if mismatch.remedy else ""
            words = " ".join([mismatch.where, *mismatch.details]) + remedy
            return Finding("error", one_line(words, 400))
    calls = [span for span in live_calls(run) if span.kind == "model"]
    failed = [span for span in calls if span.status == "failed"]
    if failed and (run.exit_code or failed[-1] is calls[-1]):
        error = one_line(str(failed[-1].error), 200)
        return Finding("error", f"the live call to {one_line(failed[-1].name)} failed: {error}")
    if not had_hooks(run.info) and not run.spans:
        return Finding("error", f"nothing was recorded of its command: {last_words or 'no Python'}")
    return None


def _doubts(tolerated: list[dict[str, str]]) -> list[Finding]:
    """The tolerances that may hide a difference. What a tool is given matters most."""
    labels = {"mask": "not compared", "unproven": "taken for fresh"}
    doubtful = (each for each in tolerated if each["kind"] in labels)
    first = sorted(doubtful, key=lambda each: not each["where"].startswith("tool"))[:3]
    return [Finding("same", f"{labels[t['kind']]}: {tolerance_in_words(t)}") for t in first]


def _loans(replay: Replay) -> list[Finding]:
    return [
        Finding("same", f"{one_line(loan.tool)} was answered from {Path(loan.tape).stem}")
        for loan in replay.ledger.of(facts.Borrowed)
    ]
