"""For a call of any kind: take its entry from the tape, let it go live, or stop."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from unspool.model.errors import ReplayMismatchError
from unspool.model.keys import Attr
from unspool.model.mismatch import Mismatch
from unspool.playback import mismatches
from unspool.playback.asked import Asked
from unspool.playback.callers import callers_of
from unspool.playback.differences import place
from unspool.playback.guard import Guard
from unspool.playback.ledger import (
    AnswerSet,
    Ended,
    Forked,
    Inexact,
    MayBeReworded,
    RanLive,
    Served,
    Used,
)
from unspool.playback.matching import canonical
from unspool.playback.plan import Plan
from unspool.playback.state import ReplayState, TapeEnded, announce
from unspool.playback.tape import (
    Entry,
)
from unspool.recorder.spans import OpenSpan
from unspool.values.compare import Tolerance


class Choices(ReplayState):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.guard = Guard(self)

    def _stop(self, words: str) -> TapeEnded:
        self.ledger.add_once(Ended(words))
        return TapeEnded(words)

    def _hold(self, span: OpenSpan, asked: Asked, words: str) -> TapeEnded:
        """The fork ends at a call that it must not make."""
        self.ledger.add_once(Forked(asked.label))
        span.update(attrs={Attr.REPLAY: "held"})
        return self._stop(words)

    def _runs_live(self, span: OpenSpan) -> bool:
        return any(map(self.plan.runs_live, (span.name, span.attrs.get(Attr.CALLED_AS, span.name))))

    def _in_place_of(self, entry: Entry | None) -> dict[str, Any]:
        """An eval pairs its calls with the recorded ones by this."""
        is_call = entry is not None and entry.kind != "model" and self.ledger.has(MayBeReworded)
        return {Attr.IN_PLACE_OF: entry.record.id} if is_call and entry and entry.record else {}

    def _mark(self, span: OpenSpan, how: str, entry: Entry) -> None:
        attrs: dict[str, Any] = {Attr.REPLAY: how, **self._in_place_of(entry)}
        record = entry.record
        # A fork is compared with its recording, and may take that one's place.
        if self.plan.is_fork and record and record.end:
            was_served = record.attrs.get(Attr.REPLAY) in ("served", "set")
            took_s = round(record.end.time - record.started, 6)
            attrs[Attr.TOOK_S] = record.attrs.get(Attr.TOOK_S) if was_served else took_s
        span.update(attrs=attrs)

    def _match(self, asked: Asked) -> Entry | None:
        if (found := self.index.find(asked)) is None:
            return None
        entry, changes, is_guess = found
        if is_guess and not self.plan.is_fork:
            self.inexact(entry, "the answer to one of several equal calls that were made at once")
        self.ledger.add(Used(entry.number))
        self.tolerate(changes, asked.label, place(asked.lane))
        return entry

    def pair_ids(self, what: str, pairs: list[tuple[str, str]]) -> None:
        """For an integration that knows each second id to have been made in place of the first."""
        self.tolerate([Tolerance("id", *pair) for pair in pairs], what)

    def _take(self, span: OpenSpan | None, asked: Asked) -> Entry | None:
        """The entry to serve. None means live."""
        plan = self.plan
        with self.ledger.locked():
            if plan.holds_tools and self.ledger.has(Ended):  # The program has caught that.
                raise TapeEnded(self.ledger.of(Ended)[0].words)
            entry = self._match(asked)
            is_set = (
                entry is not None and entry.record is not None and entry.record.id in plan.answers
            )
            if (
                asked.kind == "tool"
                and span is not None
                and self._runs_live(span)
                and not is_set
                and (entry or self.is_live(span))
            ):
                self._go_live(span, asked, forks=False)
                return None
            if entry is None:
                if not self._may_leave(asked):
                    raise self._not_on_the_tape(asked)
                self._go_live(span, asked, forks=True)
                return None
            cut_off = entry.outcome == "open" and plan.is_fork and not is_set
            if cut_off or entry.number in self.after_the_start:
                self._go_live(span, asked, forks=True)
                return None
            if span is not None:
                how = "set" if is_set else "served"
                self._note_answer(entry, asked, is_set=is_set)
                self._mark(span, how, entry)
                if is_set:
                    self._skip_other_attempts(entry)
        return entry

    def _note_answer(self, entry: Entry, asked: Asked, *, is_set: bool) -> None:
        served = Served(entry.number, callers_of(asked.branch, asked.strand))
        self.ledger.add(AnswerSet(entry.number) if is_set else served)

    def _skip_other_attempts(self, entry: Entry) -> None:
        for other in self.unused():
            if other.record is entry.record and other.kind == "model":
                self.ledger.add(Used(other.number))

    def _may_leave(self, asked: Asked) -> bool:
        plan = self.plan
        is_open = plan.holds_tools and not (plan.edits or plan.start or plan.answers)
        if is_open or plan.live_on_mismatch or plan.models or self.ledger.has(Forked, AnswerSet):
            return True
        return bool(self.plan.start) and not self._due(asked, self.after_the_start)

    def _due(self, asked: Asked, but: Collection[int] = ()) -> bool:
        """Whether this agent or node still has a recorded call to make."""
        return any(
            entry.required and entry.number not in but and entry.lane[:-1] == asked.lane[:-1]
            for entry in self.unused()
        )

    def _go_live(self, span: OpenSpan | None, asked: Asked, forks: bool) -> None:
        if forks and not self.forked:
            self.ledger.add(Forked(asked.label))
        if span is None:
            return
        what = f"{asked.label}{place(asked.lane)}"
        self.ledger.add(RanLive(what))
        self.guard.open_for(span)
        span.update(attrs={Attr.REPLAY: "live"})
        announce(f"live: {what}")
        if b"[REDACTED:" in canonical(asked.unmasked()):
            self.warn(f"{what} is given a mask in place of a value that was never recorded")

    def _not_on_the_tape(self, asked: Asked) -> ReplayMismatchError:
        if (
            self.tape.interrupted
            and not self._due(asked)
            and not any(
                entry.outcome == "open" and (entry.kind, entry.lane) == (asked.kind, asked.lane)
                for entry in self.unused()
            )
        ):
            return self.ended(f"before {asked.label}{place(asked.lane)}")
        return self.mismatch(self._explain(asked))

    def _explain(self, asked: Asked) -> Mismatch:
        stood_in = [fact.words for fact in self.ledger.of(Inexact) if fact.is_description]
        return mismatches.changed_or_extra(
            self.tape, asked, self.unused(), self.matcher, self.hints, stood_in
        )
