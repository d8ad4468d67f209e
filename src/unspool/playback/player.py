"""Answer a replayed program's model calls, requests, tools, commands and reads."""

from __future__ import annotations

import shlex
import time
from collections.abc import Collection
from functools import cached_property
from typing import Any

from unspool.calls.places import is_allowed
from unspool.model.commands import line_of
from unspool.model.events import SHORT_ID, Lacks
from unspool.model.keys import Attr, Info
from unspool.model.mismatch import Mismatch
from unspool.model.text import one_line
from unspool.model.wording import call_preview
from unspool.playback.answers import HttpAnswer
from unspool.playback.asked import Asked, asked_of, masked
from unspool.playback.choices import Choices
from unspool.playback.command_choice import stands_for, why_again
from unspool.playback.commands import CommandAnswer
from unspool.playback.copies import Copies
from unspool.playback.differences import place
from unspool.playback.ledger import (
    AnswerSet,
    AsksPermission,
    Borrowed,
    ChildStarted,
    Connected,
    Diverged,
    Ended,
    Forked,
    Permission,
    RanLive,
    SameCommit,
    Seed,
    SeedTaken,
    Used,
)
from unspool.playback.lending import Lending, Loan
from unspool.playback.live_calls import only_counts, why_not_sent
from unspool.playback.plan import Plan
from unspool.playback.requests import TapedRequests
from unspool.playback.rewriting import Rewriter, new_model
from unspool.playback.state import ReplayState, TapeEnded
from unspool.playback.tape import (
    MAKES_CALLS,
    Entry,
    command_name,
    command_request,
    has_compared_output,
    http_name,
    http_request,
    model_name,
    model_request,
)
from unspool.playback.thinking import BINDS_THINKING, note_prompt
from unspool.playback.tool_answers import Answer
from unspool.providers.hosts import split_host
from unspool.providers.sizes import tokens_in
from unspool.providers.wire import Wire
from unspool.recorder import process
from unspool.recorder.runs import new_id
from unspool.recorder.spans import OpenSpan

_POLL_S = 0.01
_RETOLD = (Attr.SERVER, Attr.REPORTED_ERROR)


class Player(Choices):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.requests = TapedRequests(self)
        self.copies = Copies(plan.prefix, (*plan.writable, *plan.real)) if plan.prefix else None
        self._lending, self._rewriter = Lending(self), Rewriter(self)

    def rewritten(self, url: str, body: bytes) -> tuple[str, bytes] | None:
        return self._rewriter.rewritten(url, body)

    def seed_of(self, program: str) -> str | None:
        """That of the same program, or the first process's where the command is another."""
        with self.ledger.locked():
            seeds = self.ledger.of(Seed)
            for each in [*(each for each in seeds if each.program == program), *seeds[:1]]:
                if self.ledger.add_once(SeedTaken(each.seed)):
                    return each.seed
        return None

    def note_child(
        self, command: Any, name: str, pid: int, may_print: bool, why: str | None
    ) -> None:
        words = f"{one_line(masked(line_of(command)), 80)} ({why})" if why else ""
        self.ledger.add(ChildStarted(name, pid, may_print, words, why == MAKES_CALLS))

    def model(self, span: OpenSpan, wire: Wire, request: dict[str, Any]) -> HttpAnswer | None:
        name, body = model_name(wire.name, request["path"]), request["body"]
        label = f"model call {one_line(body.get('model') or span.name, 60)}"
        asked = asked_of(span, "model", name, self._as_recorded(model_request(body)), label)
        if self.tape.lacks(Lacks.SOME_MODEL_CALLS) and self._passed_untaped(request["host"], asked):
            return None
        self._check_changes(asked, wire, request)
        if self.plan.is_fork and (refusal := why_not_sent(self.plan, label, body)):
            with self.ledger.locked():
                found = self.index.find(asked)
                if found.entry.number in self.after_the_start if found else self._may_leave(asked):
                    raise self._hold(span, asked, refusal)
        if self.plan.asks_leave:
            self._await_leave(asked, str(body.get("model") or span.name))
        entry = self._take(span, asked)
        if entry is not None and self.plan.own_memory and wire.name == BINDS_THINKING:
            note_prompt(self.ledger, body, self.tape.request(entry))
        return self._http_answer(entry, wire, request)

    def _as_recorded(self, request: Any) -> Any:
        if self.plan.commits:
            self.ledger.refresh()
            self.matcher.commits |= {c.recorded: c.now for c in self.ledger.of(SameCommit)}
        return self.matcher.as_recorded(request)

    def _check_changes(self, asked: Asked, wire: Wire, request: dict[str, Any]) -> None:
        """A call that should have been changed on its way here must not pass for one that was."""
        missed = "--model" * bool(
            new_model(self.plan.models, wire, request["body"], request["path"])
        )
        if self.plan.edits:
            with self.ledger.locked():
                found = self.index.find(asked)
            if found and found.entry.record and found.entry.record.id in self.plan.edits:
                missed = "--edit"
        if missed:
            where = f"{missed} cannot change {asked.label}, as this client sends it in its own way"
            raise self.mismatch(Mismatch("unserved", where, "make the change in the code"))

    def _await_leave(self, asked: Asked, model: str) -> None:
        with self.ledger.locked():
            if self.index.find(asked) is not None or self.ledger.has(Ended):
                return
            self.ledger.add(AsksPermission(number := new_id(), model, tokens_in(asked.request)))
        while not (
            answers := [each for each in self.ledger.of(Permission) if each.number == number]
        ):
            time.sleep(_POLL_S)
            self.ledger.refresh()
        if refusal := answers[0].refusal:
            raise self._stop(refusal)

    def must_judge(self, span: OpenSpan) -> bool:
        """Whether this reply may ask for a tool that could be neither stopped nor contained."""
        is_new = span.attrs.get(Attr.REPLAY) in ("live", "set")
        return is_new and self.plan.holds_tools and not self.plan.contains

    def check_new_call(self, what: str, name: str) -> None:
        """Ends a fork before the program does something new that nothing here could hold."""
        plan = self.plan
        self.ledger.refresh()
        is_new = plan.holds_tools and self.ledger.has(Forked, AnswerSet)
        if is_new and not (plan.contains or plan.runs_live(name)):
            flag = f"--live-tool {shlex.quote(name)}"
            raise self._stop(f"this host can neither stop nor contain {what}; {flag} lets it run")

    def _passed_untaped(self, host: str, asked: Asked) -> bool:
        """Of some clients' model calls, the recording holds only the connection.

        Such a call goes through if its host is allowed, as any other request would.
        """
        seen = self.tape.records.info.get(Info.CONNECTIONS)
        for name in (str(each.get("host")) for each in (seen if isinstance(seen, list) else ())):
            is_same = split_host(name)[0] == split_host(host)[0]
            if is_same and is_allowed(self.plan.allowed_hosts, *split_host(name)):
                with self.ledger.locked():
                    if self.index.find(asked) is not None:
                        return False
                self.ledger.add_once(Connected(name))
                return True
        return False

    def http(self, span: OpenSpan, wire: Wire, sent: dict[str, Any]) -> HttpAnswer | None:
        name = self.requests.name_of(sent["method"], sent["host"], sent["path"], sent["model_host"])
        label = f"request {one_line(masked(span.name), 80)}"
        asked = asked_of(span, "http", name or masked(span.name), http_request(sent), label)
        may_reach = is_allowed(self.plan.allowed_hosts, *split_host(sent["host"]))
        with self.ledger.locked():
            if may_reach and span.attrs.get(Attr.AFTER_REPLY):  # Nobody asked for this tape.
                span.update(attrs=self._in_place_of(self._match(asked)))
                return None
            is_held = self.plan.holds_tools and not (may_reach or only_counts(sent["path"]))
            if is_held and self.index.find(asked) is None and self._may_leave(asked):
                if loan := self._lending.reworded(asked, span.name):
                    return self._http_answer(self._borrow(span, asked, loan), wire, sent)
                flag = f"--allow-host {shlex.quote(sent['host'])}"
                raise self._hold(span, asked, f"no tape holds the {label}; {flag} lets it through")
        return self._http_answer(self._take(span, asked), wire, sent)

    def failure_of(self, span: OpenSpan, wire: Wire, sent: dict[str, Any]) -> HttpAnswer | None:
        """For a request that is not taped: if it got no answer then, it gets that error again."""
        if is_allowed(self.plan.allowed_hosts, *split_host(sent["host"])):
            return None
        name = masked(http_name(sent["method"], sent["host"], sent["path"], model_host=False))
        with self.ledger.locked():
            entry = self._match(asked_of(span, "failed http", name, None, name))
        if entry is not None:
            self._mark(span, "served", entry)
        return self._http_answer(entry, wire, sent)

    def _http_answer(self, entry: Entry | None, wire: Wire, sent: Any) -> HttpAnswer | None:
        if entry is None or entry.record is None:
            return None
        return HttpAnswer(self, entry, self.plan.answers.get(entry.record.id), wire, sent)

    def tool(self, span: OpenSpan) -> Answer | None:
        label = f"{span.kind} {one_line(span.name, 60)}"
        asked = asked_of(span, "tool", span.name, span.input, label)
        state: ReplayState = self
        if self.plan.holds_tools and not self._runs_live(span):
            state, entry = self._without_running(span, asked)
        else:
            entry = self._take(span, asked)
        if entry is None or entry.record is None:
            span.live = True
            return None
        replacement = self.plan.answers.get(entry.record.id)
        retold = {name: entry.record.attrs[name] for name in _RETOLD if name in entry.record.attrs}
        if retold and replacement is None:
            span.update(attrs=retold)
        answer = Answer(state, entry, replacement)
        answer.function = span.function
        return answer

    def serves_tool(self, name: str) -> bool:
        """For a function with no mark. One that the recording did not find simply runs again."""
        return name in self.tool_names or self.plan.is_fork or self.plan.runs_live(name)

    @cached_property
    def tool_names(self) -> set[str]:
        return {entry.name for entry in self.tape.entries if entry.kind == "tool"}

    def command(
        self, span: OpenSpan, unfit: str | None, streams: Collection[str]
    ) -> CommandAnswer | None:
        """None where it runs again. `unfit` says why no recording of it could be served."""
        if self.is_live(span):
            return None
        given = self._as_recorded(command_request(span.input, self.plan.cwd))
        line = one_line(masked(line_of(span.input["command"])), 60)
        asked = asked_of(span, "command", command_name(span.name), given, f"command {line}")
        with self.ledger.locked():
            if self.plan.holds_tools and self.ledger.has(Ended):
                raise TapeEnded(self.ledger.of(Ended)[0].words)
            entry = self._match(asked)
            why = why_again(self, entry, asked, streams) if entry else self._why_new(span, asked)
            if entry is not None and entry.record is not None and not (why := why or unfit or ""):
                is_set = entry.record.id in self.plan.answers
                self._note_answer(entry, asked, is_set=is_set)
                self._mark(span, "set" if is_set else "served", entry)
                return CommandAnswer(self, entry, self.plan.answers.get(entry.record.id))
            if entry is not None and entry.number in self.after_the_start:
                self.ledger.add_once(Forked(asked.label))
        span.update(attrs={Attr.RAN_AGAIN: why, **self._in_place_of(entry)})
        return None

    def _why_new(self, span: OpenSpan, asked: Asked) -> str:
        """Why a command that the tape lacks may run. It raises where it may not."""
        if other := stands_for(self, asked):
            self.ledger.add(Used(other.number))
            span.update(attrs=self._in_place_of(other))
            return other.runs_again or "it works in a temporary folder"
        is_untaped = self.tape.lacks(Lacks.COMMANDS) or span.attrs.get(Attr.BACKGROUND)
        if not is_untaped:
            if not self._may_leave(asked):
                raise self._not_on_the_tape(asked)
            self.ledger.add_once(Forked(asked.label))
        self.check_new_call(f"the {asked.label}", span.name)
        return "the tape does not hold it"

    def _without_running(self, span: OpenSpan, asked: Asked) -> tuple[ReplayState, Entry | None]:
        with self.ledger.locked():
            found = self.index.find(asked)
            if found is not None and found.entry.outcome != "open":
                return self, self._take(span, asked)
            if not self._may_leave(asked):
                raise self._not_on_the_tape(asked)
            name = str(span.attrs.get(Attr.CALLED_AS, span.name))
            if (loan := self._lending.find(asked, name)) is None:
                call, flag = call_preview(name, asked.request), f"--live-tool {shlex.quote(name)}"
                raise self._hold(span, asked, f"no tape holds {call}; {flag} lets it run")
            return loan.state, self._borrow(span, asked, loan)

    def _borrow(self, span: OpenSpan, asked: Asked, loan: Loan) -> Entry:
        self.ledger.add_once(Forked(asked.label))
        if loan.state is self:
            self.ledger.add_once(Used(loan.entry.number))
        else:
            self.ledger.add_once(Borrowed(span.name, loan.state.plan.tape))
        self._mark(span, "served", loan.entry)
        self.tolerate(loan.rewording.tolerated, asked.label, place(asked.lane))
        loan.state.matcher.call_ids |= loan.rewording.call_ids
        if loan.rewording.differences:
            span.update(attrs={Attr.REWORDED: [d.argument for d in loan.rewording.differences]})
        return loan.entry

    def read(self, span: OpenSpan | None, name: str, key: Any) -> Answer | None:
        if self.is_live(span):
            return None
        entry = self._take(None, asked_of(span, "read", name, key, f"the read of {name}"))
        return Answer(self, entry, None) if entry else None

    def result_of_write(self, span: OpenSpan | None, name: str, key: Any) -> Answer | None:
        """The write is skipped either way, so one that the tape lacks is no mismatch."""
        with self.ledger.locked():
            entry = self._match(asked_of(span, "read", name, key, f"{name}, in storage"))
        return Answer(self, entry, None) if entry else None

    def observe(self, span: OpenSpan, output: Any, error: dict[str, Any] | None) -> None:
        """Compare what the program itself produced: a workflow's output, a local model's answer."""
        self.guard.close_after(span)
        if span.kind == "tool" and span.attrs.get(Attr.RERUN):
            self.ledger.add(
                RanLive(f"tool {one_line(span.name, 60)}{place(process.lane_of(span))}")
            )
        if not has_compared_output(span) or span.attempts or self.is_live(span):
            return
        name = f"{span.kind} {span.name}"
        asked = asked_of(span, "output", name, output, f"the output of {name}")
        with self.ledger.locked():
            if span.kind == "model" and not span.wraps_call:
                self.ledger.add(
                    RanLive(f"model {span.name}{place(asked.lane)}, which uses no HTTP")
                )
            if self.ledger.has(Forked, AnswerSet, Diverged, Ended):
                return
            if (
                self._match(asked) is None
                and not self.plan.is_fork
                and any(entry.kind == "output" and entry.name == name for entry in self.unused())
            ):
                self.mismatch(_failure(span, error) if error else self._explain(asked))


def _failure(span: OpenSpan, error: dict[str, Any]) -> Mismatch:
    said = span.run.composer.masker.mask(f"{error.get('type')}: {error.get('message')}")
    where = f"{span.kind} {one_line(span.name, 60)} failed, and in the recording it did not"
    remedy = f"unspool explain {span.run.id[:SHORT_ID]}"
    return Mismatch("failed", where, remedy, (one_line(said, 300),))
