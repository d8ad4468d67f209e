"""Where a replay stands: its tape, its ledger, and the ways in which it can end."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

from unspool.model.errors import ReplayMismatchError
from unspool.model.mismatch import Mismatch
from unspool.playback.copies import with_copies
from unspool.playback.differences import place
from unspool.playback.fresh_names import FreshNames
from unspool.playback.given_ids import ids_in_files
from unspool.playback.hints import Hints
from unspool.playback.index import Index
from unspool.playback.ledger import (
    Diverged,
    Ended,
    Forked,
    Inexact,
    Ledger,
    Scoped,
    Tolerated,
    Warned,
)
from unspool.playback.matching import Matcher
from unspool.playback.order import Order
from unspool.playback.plan import Plan
from unspool.playback.tape import (
    CALLS,
    Entry,
    Tape,
)
from unspool.recorder.spans import OpenSpan
from unspool.values.compare import Tolerance
from unspool.values.evidence import Evidence
from unspool.values.made import made_here
from unspool.values.present import Period


class TapeEnded(ReplayMismatchError):
    """The program has reached the moment at which its recording was cut off."""


class ReplayState:
    """`memory` is for integrations to keep what a fork would have written to the outside."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.ledger = Ledger(plan.ledger)
        self.hints = Hints(plan, self.ledger)
        self.fresh_names = FreshNames(lambda: self.tape, self.ledger)
        self.memory: dict[str, Any] = {}
        self._tolerated: set[tuple[str, Tolerance]] = set()

    def limit_to(self, scope: Collection[str]) -> None:
        """Replay only these spans. Call it before the program makes any call."""
        self.ledger.add(Scoped(tuple(scope)))
        for name in ("tape", "matcher", "order", "index", "after_the_start"):
            vars(self).pop(name, None)

    @cached_property
    def tape(self) -> Tape:
        with self.ledger.locked():
            return Tape(self.plan.tape, self.ledger.scope)

    @cached_property
    def matcher(self) -> Matcher:
        return matcher_for(self.tape, self.plan)

    @cached_property
    def order(self) -> Order:
        live = self.after_the_start
        calls = (entry for entry in self.tape.entries if entry.kind != "command")
        served = (e for e in calls if e.required and e.number not in live)
        return Order([e for e in served if not any(map(self.plan.runs_live, e.tool_names))])

    @cached_property
    def index(self) -> Index:
        return Index(self.tape, self.matcher, self.ledger.used)

    @cached_property
    def after_the_start(self) -> set[int]:
        """What `--from` makes live, and the tools around a span that is live or set."""
        plan, tape = self.plan, self.tape
        around = {r.id for id in (plan.start, *plan.answers) for r in tape.ancestors(id)[1:]}
        begins = tape.records.spans[plan.start].started if plan.start else float("inf")
        return {
            entry.number
            for entry in tape.entries
            if entry.kind in CALLS
            and entry.record is not None
            and entry.record.id not in plan.answers
            and (
                entry.record.started >= begins
                or (entry.kind in ("tool", "command") and entry.record.id in around)
            )
        }

    @property
    def forked(self) -> bool:
        """Whether the program has left the recorded path, as it was asked to."""
        return self.ledger.has(Forked)

    def is_live(self, span: OpenSpan | None) -> bool:
        while span is not None and not span.live:
            span = span.parent
        return span is not None

    def unused(self) -> list[Entry]:
        return [entry for entry in self.tape.entries if entry.number not in self.ledger.used]

    def warn(self, words: str) -> None:
        self.ledger.add_once(Warned(words))
        announce(f"warning: {words}")

    def mismatch(self, mismatch: Mismatch) -> ReplayMismatchError:
        """Kept before it is raised, since a program can catch anything."""
        self.ledger.add(Diverged(mismatch))
        return ReplayMismatchError(mismatch)

    def ended(self, where: str) -> ReplayMismatchError:
        words = f"the recording was interrupted {where}, and the replay ends there"
        self.ledger.add(Ended(words))
        return TapeEnded(words)

    def unanswered(self, entry: Entry, outcome: str) -> ReplayMismatchError:
        if outcome == "open" and self.tape.interrupted:
            return self.ended(f"during {entry.label}{place(entry.lane)}")
        fate = "had not ended when the recording did"
        where = (
            f"{self.hints.named(entry)} "
            f"{fate if outcome == 'open' else 'was given up in the recording'}, "
            "but the program now waits for all of it"
        )
        return self.mismatch(Mismatch("unserved", where, self.hints.fork_from(entry)))

    def tolerate(self, changes: list[Tolerance], label: str, where: str = "") -> None:
        """So that the receipt lists them."""
        self.matcher.accept(changes)
        for change in changes:
            # An id is the same wherever it comes again, and a mask may be another value each time.
            if (key := (label * (change.kind == "mask"), change)) not in self._tolerated:
                self._tolerated.add(key)
                self.ledger.add(Tolerated(label + where, *change))

    def agrees(self, entry: Entry, recorded: Any, now: Any) -> bool:
        """Of what the program gives a call that is already under way."""
        changes = self.matcher.changes(recorded, now)
        self.tolerate(changes or [], entry.label, place(entry.lane))
        return changes is not None

    def inexact(self, entry: Entry, what: str, *, is_description: bool = False) -> None:
        self.ledger.add_once(Inexact(f"{self.hints.named(entry)}: {what}", is_description))


def matcher_for(tape: Tape, plan: Plan) -> Matcher:
    records = tape.records
    then = Evidence.of(records.info, records.header.time, records.last_time)
    now = Evidence(Period(plan.began - (records.header.time - then.period.since)))
    now.process, now.uuids = made_here, made_here.uuids
    now.give(plan.given_ids)
    if plan.cwd:
        now.in_files = cache(partial(ids_in_files, plan.cwd, plan.began))
    matcher = Matcher(then, now)
    if plan.moved:
        matcher.moved = partial(with_copies, prefix=plan.prefix, folders=plan.moved)
    return matcher


def announce(words: str) -> None:
    with suppress(Exception):
        sys.stderr.write(f"unspool: {words}\n")
