"""Watch over a case while it runs."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from typing import Any

from unspool.analysis.load import Follower
from unspool.analysis.replays import live_calls
from unspool.evals.result import total
from unspool.experiments.budget import Budget, Spending
from unspool.launch.replay import Replay
from unspool.model.runs import Run
from unspool.playback import ledger as facts
from unspool.recorder.runs import OpenRun

# A case hangs if it makes no call for this long, and twice as long as its recording took.
STALL_S = 45.0
_AFTER_ITS_END_S = 5.0
_TICK_S = 0.02


def spending_in(run: Run) -> Spending:
    calls = [span for span in live_calls(run) if span.call and span.call.counted]
    ended = [span for span in calls if span.ended is not None]
    costs = [span.call.cost_usd for span in ended if span.call and span.status != "failed"]
    return Spending(len(calls), len(ended), total(costs), max(filter(None, costs), default=0.0))


class Watch:
    """Answers a program that asks for money, and ends one that hangs. `why` says why it did."""

    def __init__(
        self, replay: Replay, timeout_s: float, budget: Budget, cancelled: threading.Event
    ) -> None:
        self._replay, self._timeout_s = replay, timeout_s
        self._budget, self._cancelled = budget, cancelled
        self.why: str | None = None
        self._answered = self._granted = 0
        self._model = ""

    def wait(self, child: subprocess.Popen[Any], run: OpenRun) -> int:
        self._follower = Follower(run.path, self._replay.settings.prices)
        ledger = self._replay.ledger
        began = moved = time.monotonic()
        size, ended = 0, None
        while child.poll() is None:
            time.sleep(_TICK_S)
            now = time.monotonic()
            if size != (size := os.stat(self._replay.plan.ledger).st_size):
                ledger.refresh()
                moved = now
            if self._budget.limit is not None:
                self._answer_requests()
            is_busy = len(ledger.of(facts.LiveBegan)) > len(ledger.of(facts.LiveEnded))
            if is_busy or self._answered < len(ledger.of(facts.AsksPermission)):
                moved = now
            ended = ended or (now if ledger.has(facts.Ended, facts.Diverged) else None)
            self.why = self._reason_to_end(now - began, now - moved)
            if self.why or (ended and now - ended > _AFTER_ITS_END_S):
                child.kill()
        return child.wait()

    def settle(self) -> Run:
        run = self._follower.refresh()
        self._budget.report(self, self._model, spending_in(run), 0)
        return run

    def _reason_to_end(self, running_s: float, quiet_s: float) -> str | None:
        if self._cancelled.is_set():
            return "it was interrupted"
        if running_s > self._timeout_s:
            return f"it did not end within its `timeout` of {self._timeout_s:g}s"
        if quiet_s > STALL_S + 2 * self._replay.plan.recorded_s:
            return f"it hangs: it made no call for {quiet_s:.0f}s"
        return None

    def _answer_requests(self) -> None:
        ledger, budget = self._replay.ledger, self._budget
        waiting = ledger.of(facts.AsksPermission)[self._answered :]
        if self._granted:
            spending = spending_in(run := self._follower.refresh())
            made = [span for span in live_calls(run) if span.call and span.ended is not None]
            retries = sum(note.kind == "retry" for span in run.spans for note in span.notes)
            budget.report(self, self._model, spending, max(0, self._granted - len(made) - retries))
        source = self._replay.source
        for request in waiting:
            if (leave := budget.ask(self, request.model, request.input_tokens, source)) is None:
                return
            self._answered, self._granted = self._answered + 1, self._granted + leave
            self._model = request.model
            ledger.add(facts.Permission(request.number, "" if leave else str(budget.refusal)))
