"""What a run came to, in the terms in which a kept run and a new one can be compared.

A served tool has nothing beneath it, so what happened inside tools counts in neither.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from typing import Any

from unspool.analysis.actions import Action, action_of
from unspool.analysis.asking import said_in, speaking_calls
from unspool.analysis.diff.aspects import noted
from unspool.analysis.facts import Facts, Request
from unspool.analysis.prices.cost import cost_usd
from unspool.analysis.replays import is_served
from unspool.analysis.signals import find_signals
from unspool.analysis.signals.rule import Signal
from unspool.calls.forced_calls import is_forced
from unspool.evals.result import Figures, total
from unspool.launch.output import as_in_a_pipe
from unspool.model.errors import REPLAY_ERRORS
from unspool.model.keys import Attr
from unspool.model.runs import Run, Span
from unspool.model.text import as_text, one_line, words_of_name
from unspool.settings import Settings

# A rule, and the tool that it is about.
Trouble = tuple[str, str]
ENDING = "ending"
_ANSWERING = {"final", "answer", "result", "finish", "done", "respond", "response", "output"}


class Outcome:
    """`scope` names the spans that count, where a case calls only one agent of its run."""

    def __init__(
        self, run: Run, settings: Settings, *, complete: bool = True, scope: Collection[str] = ()
    ) -> None:
        self.run, self.complete, self.settings = run, complete, settings
        self.is_whole = not scope
        self.roots = [run.by_id[id] for id in scope if id in run.by_id] or run.roots

    @cached_property
    def spans(self) -> list[Span]:
        found, waiting = [], self.roots[::-1]
        while waiting:
            found.append(span := waiting.pop())
            waiting += [] if span.attrs.get(Attr.TAPED) else span.children[::-1]
        return found

    @cached_property
    def counted(self) -> set[Span]:
        return set(self.spans)

    @cached_property
    def calls(self) -> list[Action]:
        """Of every tool, whether or not it reads or fails, and every handoff by both its names."""
        spans = [span for span in self.spans if span.kind in ("tool", "retrieval", "handoff")]
        found = list(map(action_of, [*spans, *self.last_requests]))
        if any(span.kind == "handoff" for span in spans):
            handoffs = (r for r in self._requests if not r.answer or r.answer.kind == "handoff")
            found += [Action(r.name, r.part.arguments, r.model.row) for r in handoffs]
        return found

    @cached_property
    def last_requests(self) -> list[Span]:
        """A hand-written loop shows a tool only by its result in the next prompt. These stand for
        the calls that ended the loop, but for those that only carry its answer.
        """
        if any(Attr.FRAMEWORK in span.attrs for span in self.spans):
            return []
        found: list[Span] = []
        for request in (each for each in self._requests if each.answer is None):
            model, prompt = request.model, self.facts.prompt(request.model)
            forced = is_forced(prompt.settings, request.name, len(prompt.tools))
            if not forced and _ANSWERING.isdisjoint(words_of_name(request.name)):
                time = model.ended or model.started
                span = Span(
                    f"{model.id}-{len(found)}", model.parent, "tool", request.name, time, time
                )
                span.row, span.load_input = model.row, partial(getattr, request.part, "arguments")
                found.append(span)
        return found

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.run)

    @cached_property
    def _requests(self) -> list[Request]:
        return [each for each in self.facts.requests if each.model in self.counted]

    @cached_property
    def last_call(self) -> Span | None:
        """Of a model, that was answered."""
        answered = (span for span in speaking_calls(self.roots) if span.status != "failed")
        spoken = (span for span in answered if span.call and span.call.reply.messages)
        return max(spoken, key=lambda span: span.started, default=None)

    @cached_property
    def replies(self) -> list[str]:
        texts = (span.call.reply.text for span in speaking_calls(self.roots) if span.call)
        return [text for text in texts if text.strip()]

    @cached_property
    def results(self) -> list[Any]:
        return [span.output for span in self.roots if span.kind in ("workflow", "agent")]

    @cached_property
    def choices(self) -> list[Any]:
        """Its routes and retrieved documents. Those of a served call are not noted again."""
        owners = [span.notes for span in self.spans if not span.attrs.get(Attr.TAPED)]
        notes = (note for each in (*owners, self.run.notes * self.is_whole) for note in each)
        return [noted([note]) for note in notes if note.kind in ("route", "context")]

    @cached_property
    def printed(self) -> str:
        notes = self.run.all_notes("output") if self.is_whole else []
        return as_in_a_pipe("".join(str(note.data.get("text", "")) for note in notes))

    @cached_property
    def answer(self) -> str | None:
        """What its last agent gave back, or else what a model said last."""
        result = self.results[-1] if self.results else None
        if stated := said_in(result, "assistant", ("answer", "output", "response")):
            return stated
        if self.replies:
            return self.replies[-1]
        return self.printed or None if result is None else as_text(result)

    @cached_property
    def troubles(self) -> dict[Trouble, str]:
        found: dict[Trouble, str] = {}
        for signal in find_signals(self.run):
            span = self.run.by_id.get(signal.span or "")
            is_ours = self._is_the_replays_doing(signal)
            # A busy provider says nothing of the change.
            is_model_retry = signal.rule == "retry" and span is not None and span.kind == "model"
            # A served tool logs nothing, and a run kept by an earlier release has no log.
            is_logged = signal.rule == "logged_error"
            is_telling = not (is_ours or is_model_retry or is_logged)
            if (span is None or span in self.counted) and is_telling:
                tool = span.name if span and span.kind in ("tool", "retrieval") else ""
                found.setdefault((signal.rule, tool), one_line(signal.message, 300))
        return dict(self._ending()) | found

    def _is_the_replays_doing(self, signal: Signal) -> bool:
        """Whether it tells of an error with which the replay stopped the program."""
        span = self.run.by_id.get(signal.span or "")
        if signal.rule == "retry":
            failed = [each for each in self.run.spans if each.parent == signal.span]
        else:
            failed = [span] if span and "error" in signal.evidence else []
        errors = (self.run.by_id.get(each.origin or "", each).error for each in failed)
        return any(error and error.type in REPLAY_ERRORS for error in errors)

    def _ending(self) -> Iterator[tuple[Trouble, str]]:
        run = self.run
        if run.error and run.error.type != "ReplayMismatchError":
            kind, words = run.error.type, str(run.error)
        else:
            kind = words = run.signal or f"exit status {run.exit_code}"
        failed = run.exit_code or run.signal or (run.exit_code is None and run.status == "failed")
        if failed and self.complete:
            last = "" if run.error else self.printed.strip().rpartition("\n")[2]
            after = f', after it printed "{one_line(last, 120)}"' * bool(last)
            yield (ENDING, kind), f"the program ended with {one_line(words, 300)}{after}"

    @cached_property
    def figures(self) -> Figures:
        models = [span for span in self.spans if span.call and span.call.counted]
        answered = [span for span in models if span.status != "failed"]
        tools = [span for span in self.spans if span.attrs.get(Attr.TAPED)]
        return Figures(
            total(self.full_cost(span) for span in answered),
            total(map(_tokens, answered)),
            total(full_time(span) for span in models + tools),
        )

    def full_cost(self, span: Span) -> float | None:
        call = span.call
        assert call is not None
        if not is_served(span):
            return call.cost_usd
        names = [call.model or span.name, span.name]
        return cost_usd(call.reply, names, call.provider, span.started, self.settings.prices)


def _tokens(span: Span) -> int | None:
    usage = span.call.usage if span.call else None
    return (usage.input_tokens or 0) + (usage.output_tokens or 0) if usage and usage.known else None


def full_time(span: Span) -> float | None:
    took = span.attrs.get(Attr.TOOK_S) if is_served(span) else span.duration_s
    return took if isinstance(took, int | float) else None
