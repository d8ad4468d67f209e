"""One call of the Agents SDK's `Runner`: its workflow, its context, and its pauses."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from agents import (
    InputGuardrailTripwireTriggered,
    MaxTurnsExceeded,
    RunConfig,
    RunContextWrapper,
    RunState,
)

from unspool.adapter import Attr, current
from unspool.adapter.messages import parsed
from unspool.adapter.spans import UNSET, OpenSpan, hide_text_of, shielded, start
from unspool.integrations.openai_agents import TraceProcessor
from unspool.integrations.openai_agents.graph import declared_graph, outline

NAME = "openai-agents"
FRAMEWORK = {Attr.FRAMEWORK: NAME}
_SETTINGS = ("workflow_name", "group_id", "trace_include_sensitive_data")

active_call: ContextVar[RunnerCall | None] = ContextVar("unspool_agents_call", default=None)


class Traced:
    """What is known of a span before the SDK finishes it."""

    is_trace = has_input = paused = False
    output: Any = UNSET
    stated_error: dict[str, Any] | None = None
    handling = 0  # The id of the exception that was being handled as it started.


class _Drawn(set[Any]):
    """The outlines of the graphs that have been noted below a root."""


class RunnerCall:
    """It has a workflow of its own, unless it is made inside a `trace()` or another call."""

    workflow: OpenSpan | None = None
    agent: OpenSpan | None = None
    is_described = False  # Whether that agent's span says what its model was given.
    turn: OpenSpan | None = None
    turns = 0
    next_agent: Any = None
    input: Any = UNSET
    context: Any = None
    private = False
    trace_id: str | None = None
    _trace: OpenSpan | None = None

    def __init__(self, streamed: Any = None) -> None:
        self.outer, self.result = active_call.get(), streamed
        self.handoffs: list[str] = []

    def begin(self, agent: Any, input: Any, config: Any, context: Any) -> None:
        if not isinstance(config, RunConfig):
            stated = {k: v for k, v in (config or {}).items() if k in _SETTINGS}
            config = RunConfig(model_provider=None, **stated)  # Making a provider takes long.
        resumed = isinstance(input, RunState)
        context = input._context if resumed and context is None else context
        self.context = context.context if isinstance(context, RunContextWrapper) else context
        self.input, self.next_agent = UNSET if resumed else input, agent
        self.private = not config.trace_include_sensitive_data
        above = [*here.upwards()] if (here := current()) else []
        self._trace = next((span for span in above if span.part(Traced).is_trace), None)
        if self._trace is None:
            here = self._start_workflow(agent, config) or here
        elif not self.outer and not self.private and not self._trace.part(Traced).has_input:
            self._trace.part(Traced).has_input = True
            self._trace.update(input=self.input)
        if here is None:
            return
        is_new = self.context is not (self.outer and self.outer.context)
        if self.context is not None and is_new and not self.private and not here.private:
            here.note("state", {"scope": "context", "value": self.context})
        drawn = (above[-1] if above else here).part(_Drawn)
        if not self.outer and (key := outline(agent)) not in drawn:
            drawn.add(key)
            here.note("graph", declared_graph(agent))
        if resumed and not self.private:
            _note_decisions(here, input)

    def _start_workflow(self, agent: Any, config: Any) -> OpenSpan | None:
        attrs: dict[str, Any] = {**FRAMEWORK, Attr.NODE: f"agent:{agent.name}"}
        if config.group_id:
            attrs[Attr.GROUP] = config.group_id
        if self.result is not None:
            attrs[Attr.STREAMED] = True
        name, opens = config.workflow_name, TraceProcessor.in_use
        self.workflow = span = start(
            "workflow", name, self.input, attrs, private=self.private, opens_run=opens
        )
        if span:
            span.part(Traced).is_trace = True
        return span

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
            attrs = {Attr.TRACE_ID: self.trace_id} if self.trace_id else None
            self.workflow.end(output, error, attrs=attrs)

    def _note_pauses(self, waiting: list[Any]) -> None:
        if self.outer:  # The outer call pauses too, and says why.
            above = here.upwards() if (here := current()) else ()
            if tool := next((span for span in above if span.kind == "tool"), None):
                tool.part(Traced).paused = True
        elif span := self.turn or self.agent:
            for item in waiting:
                asked = {"name": item.name, "arguments": parsed(item.arguments)}
                reason = f"{item.name} needs approval"
                span.note("pause", {"reason": reason, "payload": asked, "token": item.call_id})


def _coming_error(result: Any) -> BaseException | None:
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
