"""The Agents SDK's own traces and spans, seen at their classes so that no processor is needed.

Models, tools, guardrails and turns are recorded where they happen, which tells more. Here are
agents, handoffs, and whatever the program traces by hand.
"""

from __future__ import annotations

import sys
from typing import Any

from unspool.calls.arguments import Call, arguments, given
from unspool.hooks.kinds import Watch
from unspool.hooks.seen import Seeing
from unspool.integrations.openai_agents.calls import FRAMEWORK, RunnerCall, Traced, active_call
from unspool.model.keys import Attr
from unspool.recorder.current import activate
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start

_OURS, _MADE = "_unspool_span", "_unspool_made"
_KINDS = {"agent": "agent", "handoff": "handoff", "guardrail": "guardrail", "function": "tool"}
_KINDS |= {"generation": "model", "response": "model", "transcription": "model", "speech": "model"}
_RECORDED_ELSEWHERE = {"task", "turn", "function", "generation", "response", "guardrail"}
_RECORDED_ELSEWHERE |= {"mcp_tools"}


def _asked_by_sdk() -> bool:
    frame: Any = sys._getframe()
    while str(frame.f_globals.get("__name__")).startswith(("unspool.", "agents.tracing.create")):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("agents.")


def _create_trace(c: Call) -> Seeing:
    trace = (yield None).result
    vars(trace)[_MADE] = arguments(c)  # One that is turned off forgets even its name.
    if given(c, "disabled") and active_call.get() is None and _asked_by_sdk():
        vars(trace)[_OURS] = None  # It only hides the caller's trace for a moment.


def _create_span(c: Call) -> Seeing:
    span, data = (yield None).result, c.span_data
    skipped = data.type in _RECORDED_ELSEWHERE or getattr(data, "name", "") == "Agent run"
    vars(span)[_MADE] = None if skipped and _asked_by_sdk() else arguments(c)


def _trace_started(c: Call) -> None:
    trace, call = c.self, active_call.get()
    of_runner = call is not None and call.agent is None
    if _OURS in vars(trace) and not of_runner:
        return
    made = vars(trace).pop(_MADE, {})
    stated = {
        "trace_id": made.get("trace_id") if trace.trace_id == "no-op" else trace.trace_id,
        "group": getattr(trace, "group_id", made.get("group_id")),
        "metadata": getattr(trace, "metadata", made.get("metadata")),
    }
    attrs = {name: value for name, value in stated.items() if value}
    name, span = made.get("name") or trace.name, None
    if of_runner:
        if call and call.workflow:
            call.workflow.update(name if name != call.workflow.name else None, attrs=attrs)
    elif span := start("workflow", name, attrs=FRAMEWORK | attrs, opens_run=RunnerCall.opens_run):
        span.part(Traced).is_trace = True
    _keep(trace, span, c.mark_as_current)


def _keep(theirs: Any, span: OpenSpan | None, mark_as_current: bool) -> None:
    vars(theirs)[_OURS] = span
    if span is not None:
        span.part(Traced).handling = id(sys.exception())
        if mark_as_current:
            activate(span)


def _passing_error(span: OpenSpan) -> BaseException | None:
    """Spans are finished in `finally` blocks, where the error on its way out can be seen."""
    error = sys.exception()
    return None if id(error) == span.part(Traced).handling else error


def _trace_finished(c: Call) -> None:
    if span := vars(c.self).get(_OURS):
        vars(c.self)[_OURS] = None
        span.end(span.part(Traced).output, _passing_error(span))


def _span_started(c: Call) -> None:
    theirs = c.self
    made = vars(theirs).pop(_MADE, {})
    if made is None or _OURS in vars(theirs):
        return
    data, call = theirs.span_data, active_call.get()
    kind = _KINDS.get(data.type, "custom")
    name = getattr(data, "name", None) or getattr(data, "model", None) or data.type
    input = data.data if data.type == "custom" else getattr(data, "input", None)
    first_agent = kind == "agent" and call is not None and call.agent is None
    span = start(
        kind,
        getattr(data, "to_agent", None) or name,
        call.input if call and first_agent else input or UNSET,
        FRAMEWORK,
        parent=vars(made["parent"]).get(_OURS) if made.get("parent") else None,
        private=bool(call and call.private),
    )
    if kind == "agent" and call is not None:
        call.agent = span
    _keep(theirs, span, c.mark_as_current)


def _error_set(c: Call) -> None:
    if span := vars(c.self).get(_OURS):
        span.part(Traced).stated_error = {"type": "SpanError", "message": c.error.get("message")}


def _span_finished(c: Call) -> None:
    theirs = c.self
    if not (span := vars(theirs).get(_OURS)):
        return
    vars(theirs)[_OURS] = None
    data, attrs = theirs.span_data, None
    if (output := span.part(Traced).output) is UNSET:
        output = getattr(data, "output", None)
    if data.type == "handoff":
        attrs = {Attr.FROM: data.from_agent, Attr.TO: data.to_agent}
        _note_route(span, data)
    elif data.type == "guardrail":
        attrs = {Attr.TRIGGERED: data.triggered}
    elif span.kind == "model":
        attrs = {name: value for name in ("model", "usage") if (value := getattr(data, name, None))}
    elif span.kind != "agent" and (input := getattr(data, "data", getattr(data, "input", None))):
        span.update(input=input)  # A program fills this in as it goes.
    error = _passing_error(span) or span.part(Traced).stated_error
    span.end(UNSET if output is None else output, error, attrs=attrs)


def _note_route(span: OpenSpan, data: Any) -> None:
    call = active_call.get()
    if data.to_agent and span.parent is not None:
        span.update(name=data.to_agent)
        candidates = [{"name": name} for name in (call.handoffs if call else ())]
        route = {"to": data.to_agent, "source": data.from_agent, "mode": "handoff"}
        span.parent.note("route", route | {"candidates": candidates})


def _of_traces(method: str) -> list[str]:
    kinds = (f"TraceImpl.{method}", f"NoOpTrace.{method}", f"ReattachedTrace.{method}?")
    return [f"agents.tracing.traces:{kind}" for kind in kinds]


def _of_spans(method: str) -> list[str]:
    return [f"agents.tracing.spans:{kind}.{method}" for kind in ("SpanImpl", "NoOpSpan")]


HOOKS = [
    Watch("agents.tracing.provider:DefaultTraceProvider.create_trace", _create_trace),
    Watch("agents.tracing.provider:DefaultTraceProvider.create_span", _create_span),
    Watch(_of_traces("start"), _trace_started),
    Watch(_of_traces("finish"), _trace_finished),
    Watch(_of_spans("start"), _span_started),
    Watch(_of_spans("finish"), _span_finished),
    Watch(_of_spans("set_error"), _error_set),
]
