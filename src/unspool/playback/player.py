"""Decide for each call of a replayed program: serve it, let it go live, or stop."""

from __future__ import annotations

import sys
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import msgspec

from unspool.model.errors import ReplayMismatchError
from unspool.model.runs import SHORT_ID
from unspool.model.text import one_line
from unspool.playback import mismatches
from unspool.playback.answers import Answer, HttpAnswer
from unspool.playback.boundary import Active, in_tool
from unspool.playback.differences import place
from unspool.playback.guard import Guard
from unspool.playback.index import Index
from unspool.playback.ledger import Ledger
from unspool.playback.matching import Matcher, canonical, comparable
from unspool.playback.mismatches import Asked
from unspool.playback.order import Order
from unspool.playback.plan import Plan
from unspool.playback.tape import Entry, Tape, model_name, model_request
from unspool.providers.wire import Wire
from unspool.recorder import process, spans
from unspool.recorder.masking.masker import Masker, masker_for
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.values import Encoder

_RETOLD = ("server", "reported_error")


class TapeEnded(ReplayMismatchError):
    """The program has reached the moment at which its recording was cut off."""


class _NoMasks(Masker):
    def mask(self, text: str) -> str:
        return text

    def field_kind(self, name: str) -> str:
        return ""


class Player:
    """`memory` is for integrations to keep what a fork would have written to the outside."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.ledger = Ledger(plan.ledger)
        self.guard = Guard(self)
        self.memory: dict[str, Any] = {}
        self._no_masks = _NoMasks()
        self._tolerated: set[tuple[str, str]] = set()

    def start(self) -> None:
        Active.player = self
        spans.observers.append(self._observe)

    def stop(self) -> None:
        Active.player = None
        spans.observers.remove(self._observe)
        self.ledger.close()

    def limit_to(self, scope: Collection[str]) -> None:
        """Replay only these spans. Call it before the program makes any call."""
        self.ledger.add("scope", list(scope))
        for name in ("tape", "matcher", "order", "_index", "_after_the_start"):
            vars(self).pop(name, None)

    @cached_property
    def tape(self) -> Tape:
        with self.ledger.locked():
            return Tape(self.plan.tape, [id for ids in self.ledger.events["scope"] for id in ids])

    @cached_property
    def matcher(self) -> Matcher:
        records = self.tape.records
        # A run of one call in a server begins after the program has read its clock.
        earlier = 0.0 if "command" in records.info else 60.0
        began = min(self.ledger.events["began"], default=time.time())
        return Matcher(records.header.time - earlier, records.last_time, began - earlier)

    @cached_property
    def order(self) -> Order:
        live = self._after_the_start
        served = (e for e in self.tape.entries if e.required and e.number not in live)
        return Order([e for e in served if e.kind == "model" or not self.plan.live_tools])

    @cached_property
    def _index(self) -> Index:
        return Index(self.tape, self.matcher, self.ledger.used)

    @cached_property
    def _after_the_start(self) -> set[int]:
        """What `--from` makes live, and the tools around a span that is live or set."""
        plan, tape = self.plan, self.tape
        around = {r.id for id in (plan.start, *plan.answers) for r in tape.ancestors(id)[1:]}
        begins = tape.records.spans[plan.start].started if plan.start else float("inf")
        return {
            entry.number
            for entry in tape.entries
            if entry.kind in ("model", "tool")
            and entry.record is not None
            and entry.record.id not in plan.answers
            and (
                entry.record.started >= begins
                or (entry.kind == "tool" and entry.record.id in around)
            )
        }

    @property
    def forked(self) -> bool:
        """Whether the program has left the recorded path, as it was asked to."""
        return bool(self.ledger.events["forked"])

    def is_live(self, span: OpenSpan | None) -> bool:
        while span is not None and not span.memo.get("live"):
            span = span.parent
        return span is not None

    def model(self, span: OpenSpan, wire: Wire, request: dict[str, Any]) -> HttpAnswer | None:
        name, body = model_name(wire.name, request["path"]), request["body"]
        label = f"model call {one_line(body.get('model') or span.name, 60)}"
        entry = self._take(span, self._asked(span, "model", name, model_request(body), label))
        if entry is None or entry.record is None:
            return None
        return HttpAnswer(self, entry, self.plan.answers.get(entry.record.id), wire, body)

    def tool(self, span: OpenSpan) -> Answer | None:
        label = f"{span.kind} {one_line(span.name, 60)}"
        entry = self._take(span, self._asked(span, "tool", span.name, span.input, label))
        if entry is None or entry.record is None:
            span.memo["live"] = True
            return None
        replacement = self.plan.answers.get(entry.record.id)
        retold = {name: entry.record.attrs[name] for name in _RETOLD if name in entry.record.attrs}
        if retold and replacement is None:
            span.update(attrs=retold)
        answer = Answer(self, entry, replacement)
        answer.function = span.memo.get("function")
        return answer

    def read(self, span: OpenSpan | None, name: str, key: Any) -> Answer | None:
        if self.is_live(span):
            return None
        entry = self._take(None, self._asked(span, "read", name, key, f"the read of {name}"))
        return Answer(self, entry, None) if entry else None

    def _asked(self, span: OpenSpan | None, kind: str, name: str, value: Any, label: str) -> Asked:
        masker = span.run.composer.masker if span else masker_for(process.settings())
        value = None if value is UNSET else value

        def encoded(masker: Masker) -> Any:
            found = Encoder(masker).encode(value, kind == "model")
            return found if kind == "model" else comparable(found)

        agent = span
        while agent is not None and agent.kind != "agent":
            agent = agent.parent
        return Asked(
            kind,
            name,
            process.lane_of(span),
            span is not None and in_tool(span.parent),
            encoded(masker),
            partial(encoded, self._no_masks),
            label,
            agent.name if agent else "",
            span.attrs.get("call_id") if span and kind == "tool" else None,
        )

    def _match(self, asked: Asked) -> Entry | None:
        if (found := self._index.find(asked)) is None:
            return None
        entry, changes = found
        self.ledger.add("used", entry.number)
        self.matcher.accept(changes)
        for change in changes:
            if change not in self._tolerated:
                self._tolerated.add(change)
                self.ledger.add("tolerated", [f"{asked.label}{place(asked.lane)}", *change])
        return entry

    def _take(self, span: OpenSpan | None, asked: Asked) -> Entry | None:
        """The entry to serve. None means live."""
        plan = self.plan
        with self.ledger.locked():
            entry = self._match(asked)
            is_set = (
                entry is not None and entry.record is not None and entry.record.id in plan.answers
            )
            if (
                asked.kind == "tool"
                and plan.live_tools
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
            if cut_off or entry.number in self._after_the_start:
                self._go_live(span, asked, forks=True)
                return None
            if span is not None:
                how = "set" if is_set else "served"
                self.ledger.add(how, entry.number)
                span.update(attrs={"replay": how})
                if is_set:
                    self._skip_other_attempts(entry)
        return entry

    def _skip_other_attempts(self, entry: Entry) -> None:
        for other in self._unused():
            if other.record is entry.record and other.kind == "model":
                self.ledger.add("used", other.number)

    def _unused(self) -> list[Entry]:
        return [entry for entry in self.tape.entries if entry.number not in self.ledger.used]

    def _may_leave(self, asked: Asked) -> bool:
        if self.plan.live_on_mismatch or self.forked or self.ledger.events["set"]:
            return True
        return bool(self.plan.start) and not self._due(asked, self._after_the_start)

    def _due(self, asked: Asked, but: Collection[int] = ()) -> bool:
        """Whether this agent or node still has a recorded call to make."""
        return any(
            entry.required and entry.number not in but and entry.lane[:-1] == asked.lane[:-1]
            for entry in self._unused()
        )

    def _go_live(self, span: OpenSpan | None, asked: Asked, forks: bool) -> None:
        if forks and not self.forked:
            self.ledger.add("forked", asked.label)
        if span is None:
            return
        what = f"{asked.label}{place(asked.lane)}"
        self.ledger.add("live", what)
        span.update(attrs={"replay": "live"})
        _announce(f"live: {what}")
        if b"[REDACTED:" in canonical(asked.unmasked()):
            self.warn(f"{what} is given a mask in place of a value that was never recorded")

    def warn(self, words: str) -> None:
        self.ledger.add_once("notes", words)
        _announce(f"warning: {words}")

    def _not_on_the_tape(self, asked: Asked) -> ReplayMismatchError:
        if (
            self.tape.interrupted
            and not self._due(asked)
            and not any(
                entry.outcome == "open" and (entry.kind, entry.lane) == (asked.kind, asked.lane)
                for entry in self._unused()
            )
        ):
            return self._ended(f"before {asked.label}{place(asked.lane)}")
        return self.mismatch(self._explain(asked))

    def _explain(self, asked: Asked) -> str:
        def same(recorded: Any, now: Any) -> bool:
            return self.matcher.changes(recorded, now) is not None

        return mismatches.changed_or_extra(self.tape, asked, self._unused(), same, self.reference)

    @property
    def reference(self) -> str:
        """How to name the recording in a command."""
        return str(self.ledger.events["reference"][0])

    def mismatch(self, message: str) -> ReplayMismatchError:
        """Kept before it is raised, since a program can catch anything."""
        self.ledger.add("mismatches", message)
        return ReplayMismatchError(message)

    def _ended(self, where: str) -> ReplayMismatchError:
        words = f"the recording was interrupted {where}, and the replay ends there"
        self.ledger.add("ended", words)
        return TapeEnded(words)

    def unanswered(self, entry: Entry, outcome: str) -> ReplayMismatchError:
        what = f"{mismatches.label_of(entry)}{place(entry.lane)}"
        if outcome == "open":
            return self._ended(f"during {what}")
        return self.mismatch(
            f"{what} was given up in the recording, but the program now waits for all of it\n"
            f"try: unspool replay {self.reference} --from {entry.record and entry.record.id[:8]}"
        )

    def is_unchanged(self, recorded: Any, value: Any) -> bool:
        now = comparable(Encoder(self._no_masks).encode(value))
        return self.matcher.changes(comparable(recorded), now) is not None

    def _observe(self, span: OpenSpan, output: Any, error: dict[str, Any] | None) -> None:
        """Compare what the program itself produced: a workflow's output, a local model's answer."""
        if span.kind == "tool" and span.attrs.get("rerun"):
            self.ledger.add("live", f"tool {one_line(span.name, 60)}{place(process.lane_of(span))}")
        if span.kind not in ("workflow", "model") or "attempts" in span.memo or self.is_live(span):
            return
        name = f"{span.kind} {span.name}"
        asked = self._asked(span, "output", name, output, f"the output of {name}")
        events = self.ledger.events
        with self.ledger.locked():
            if span.kind == "model" and not span.memo.get("wraps a call"):
                self.ledger.add("live", f"model {span.name}{place(asked.lane)}, which uses no HTTP")
            if self.forked or events["set"] or events["mismatches"] or events["ended"]:
                return
            if (
                self._match(asked) is None
                and not self.plan.is_fork
                and any(entry.kind == "output" and entry.name == name for entry in self._unused())
            ):
                self.mismatch(_failure(span, error) if error else self._explain(asked))


def _failure(span: OpenSpan, error: dict[str, Any]) -> str:
    said = span.run.composer.masker.mask(f"{error.get('type')}: {error.get('message')}")
    return (
        f"{span.kind} {one_line(span.name, 60)} failed, and in the recording it did not\n"
        f"  {one_line(said, 300)}\ntry: unspool explain {span.run.id[:SHORT_ID]}"
    )


def _announce(words: str) -> None:
    with suppress(Exception):
        sys.stderr.write(f"unspool: {words}\n")


def join(plan: str) -> None:
    """Replay in this whole process. Whoever started it reports the mismatches."""
    if Active.player is not None:
        return
    Player(msgspec.json.decode(plan, type=Plan)).start()
    show = sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        group = isinstance(error, BaseExceptionGroup) and error.subgroup(ReplayMismatchError)
        if not isinstance(error, ReplayMismatchError) and not group:
            show(kind, error, trace)

    sys.excepthook = excepthook
