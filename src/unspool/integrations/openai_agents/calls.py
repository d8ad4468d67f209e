"""One call of the Agents SDK's `Runner`: its workflow, its context, and its pauses."""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from unspool.hooks.seen import Seen
from unspool.integrations.openai_agents.graph import declared_graph
from unspool.model.keys import Attr
from unspool.model.tags import plain
from unspool.providers.loose import parsed
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start
from unspool.values.encode import Encoder
from unspool.values.exceptions import hide_text_of

FRAMEWORK = {"framework": "openai-agents"}

active_call: ContextVar[RunnerCall | None] = ContextVar("unspool_agents_call", default=None)
_graphs: WeakKeyDictionary[OpenRun, set[int]] = WeakKeyDictionary()


class Traced:
    """What is known of a span before the SDK finishes it."""

    is_trace = has_input = paused = cancelled = False
    output: Any = UNSET
    stated_error: dict[str, Any] | None = None
    handling = 0  # The id of the exception that was being handled as it started.


def _upwards() -> Iterable[OpenSpan]:
    return here.upwards() if (here := current()) else ()


class RunnerCall:
    """It has a workflow of its own, unless it is made inside a `trace()` or another call."""

    opens_run = False

    def __init__(self, streamed: Any = None) -> None:
        self.outer = active_call.get()
        self.workflow: OpenSpan | None = None
        self.agent: OpenSpan | None = None
        self.step: Seen | None = None
        self.input: Any = UNSET
        self.result: Any = streamed
        self.context: Any = None
        self.private = False
        self.turns = 0
        self.handoffs: list[str] = []
        self._trace: OpenSpan | None = None
        self._state: Any = None

    def begin(self, agent: Any, input: Any, config: Any, context: Any) -> None:
        from agents import RunConfig, RunContextWrapper, RunState

        def setting(name: str) -> Any:
            if isinstance(config, dict):
                return config.get(name, getattr(RunConfig(), name))
            return getattr(config or RunConfig(), name)

        resumed = isinstance(input, RunState)
        context = input._context if resumed and context is None else context
        self.context = context.context if isinstance(context, RunContextWrapper) else context
        self.input = UNSET if resumed else input
        self.private = not setting("trace_include_sensitive_data")
        self._trace = next((s for s in _upwards() if s.part(Traced).is_trace), None)
        if self._trace is None:
            group = {"group": group_id} if (group_id := setting("group_id")) else {}
            name, private, opens = setting("workflow_name"), self.private, self.opens_run
            attrs = FRAMEWORK | group | {Attr.NODE: f"agent:{agent.name}"}
            attrs |= {} if self.result is None else {Attr.STREAMED: True}
            self.workflow = start(
                "workflow", name, self.input, attrs, private=private, opens_run=opens
            )
            if self.workflow:
                self.workflow.part(Traced).is_trace = True
        elif not self.outer and not self.private and not self._trace.part(Traced).has_input:
            self._trace.part(Traced).has_input = True
            self._trace.update(input=self.input)
        if here := self.workflow or current():
            self._state = self.outer._state if self.outer else None
            self.note_state(here)
            self._note_graph(here, agent)
            if resumed and not self.private:
                _note_decisions(here, input)

    def _note_graph(self, span: OpenSpan, agent: Any) -> None:
        if not self.outer:
            graph, seen = declared_graph(agent), _graphs.setdefault(span.run, set())
            if (key := hash(repr(graph))) not in seen:
                seen.add(key)
                span.note("graph", graph)

    def note_state(self, span: OpenSpan) -> None:
        """Note the run context, if it is not as it was last noted."""
        if self.context is None or self.private or span.private:
            return
        state = plain(Encoder(span.run.composer.masker).encode(self.context))
        if state != self._state:
            before = {} if self._state is None else {"before": self._state}
            span.note("state", {"scope": "context", "value": self.context, **before})
            self._state = state
            if self.outer and self.outer.context is self.context:
                self.outer._state = state

    def end(self, error: BaseException | None) -> None:
        output: Any = UNSET
        with shielded("recording an agent's result"):
            # A streamed run keeps its error for the consumer, and ends as if all was well.
            error = error or _coming_error(self.result)
            if error is not None and self.private:
                hide_text_of(error)
            elif error is None and (waiting := getattr(self.result, "interruptions", None)):
                self._note_pauses(waiting)
            elif error is None and self.result is not None:
                output = self.result.final_output
                if self._trace and not self.outer and not self.private:
                    self._trace.part(Traced).output = output
        if self.workflow:
            self.workflow.end(output, error)

    def _note_pauses(self, waiting: list[Any]) -> None:
        if self.outer:  # The outer call pauses too, and says why.
            tool = next((span for span in _upwards() if span.kind == "tool"), None)
            if tool:
                tool.part(Traced).paused = True
        elif span := (self.step and self.step.span) or self.agent:
            for item in waiting:
                asked = {"name": item.name, "arguments": parsed(item.arguments)}
                reason = f"{item.name} needs approval"
                span.note("pause", {"reason": reason, "payload": asked, "token": item.call_id})


def _coming_error(result: Any) -> BaseException | None:
    from agents import InputGuardrailTripwireTriggered, MaxTurnsExceeded

    if not hasattr(result, "_stored_exception") or result._stored_exception:
        return getattr(result, "_stored_exception", None)
    limit = result.max_turns
    if limit is not None and result.current_turn > limit and result.final_output is None:
        return MaxTurnsExceeded(f"Max turns ({limit}) exceeded")  # type: ignore[no-any-return]
    tripped = (each for each in result.input_guardrail_results if each.output.tripwire_triggered)
    return next(map(InputGuardrailTripwireTriggered, tripped), None)


def _note_decisions(span: OpenSpan, state: Any) -> None:
    for item in state.get_interruptions():
        approved = state._context.get_approval_status(
            item.name, item.call_id, existing_pending=item
        )
        asked = {"name": item.name, "arguments": parsed(item.arguments)}
        span.note("approval", {**asked, "approved": approved, "token": item.call_id})
        span.note("resume", {"token": item.call_id})
