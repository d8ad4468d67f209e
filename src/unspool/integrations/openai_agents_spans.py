"""The Agents SDK's own traces and spans, seen at their classes so that no processor is needed.

Models, tools, guardrails and turns are recorded where they happen, which tells more. Here are
agents, handoffs, and whatever the program traces by hand.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from unspool.integrations.openai_agents_calls import FRAMEWORK, IS_TRACE, Call, active_call
from unspool.integrations.patching import wrap
from unspool.recorder.current import activate
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan, start

_OURS, _MADE, _HANDLING = "_unspool_span", "_unspool_made", "_unspool_handling"
_KINDS = {"agent": "agent", "handoff": "handoff", "guardrail": "guardrail", "function": "tool"}
_KINDS |= {"generation": "model", "response": "model", "transcription": "model", "speech": "model"}
_RECORDED_ELSEWHERE = {
    "task",
    "turn",
    "function",
    "generation",
    "response",
    "guardrail",
    "mcp_tools",
}


def install() -> None:
    from agents.tracing import provider, spans, traces

    wrap(provider.DefaultTraceProvider, "create_trace", _create_trace)
    wrap(provider.DefaultTraceProvider, "create_span", _create_span)
    for name in ("TraceImpl", "NoOpTrace", "ReattachedTrace"):
        if kind := getattr(traces, name, None):
            wrap(kind, "start", _before(_trace_started))
            wrap(kind, "finish", _before(_trace_finished))
    for kind in (spans.SpanImpl, spans.NoOpSpan):
        wrap(kind, "start", _before(_span_started))
        wrap(kind, "finish", _before(_span_finished))
        wrap(kind, "set_error", _before(_error_set))


def _before(action: Callable[..., None]) -> Any:
    def make_wrapper(original: Any) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            with shielded("recording a span of the Agents SDK"):
                action(*args, **kwargs)
            return original(*args, **kwargs)

        return method

    return make_wrapper


def _asked_by_sdk() -> bool:
    frame: Any = sys._getframe(2)
    while frame.f_globals.get("__name__") == "agents.tracing.create":
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith("agents.")


def _create_trace(original: Any) -> Any:
    def create_trace(*args: Any, **given: Any) -> Any:
        trace = original(*args, **given)
        with shielded("recording a trace"):
            vars(trace)[_MADE] = given  # One that is turned off forgets even its name.
            if given.get("disabled") and active_call.get() is None and _asked_by_sdk():
                vars(trace)[_OURS] = None  # It only hides the caller's trace for a moment.
        return trace

    return create_trace


def _create_span(original: Any) -> Any:
    def create_span(*args: Any, **given: Any) -> Any:
        span = original(*args, **given)
        with shielded("recording a span of the Agents SDK"):
            data = span.span_data
            skipped = data.type in _RECORDED_ELSEWHERE or getattr(data, "name", "") == "Agent run"
            vars(span)[_MADE] = None if skipped and _asked_by_sdk() else given
        return span

    return create_span


def _trace_started(trace: Any, mark_as_current: bool = False) -> None:
    call = active_call.get()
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
    elif span := start("workflow", name, attrs=FRAMEWORK | attrs, opens_run=Call.opens_run):
        span.memo[IS_TRACE] = True
    _keep(trace, span, mark_as_current)


def _keep(theirs: Any, span: OpenSpan | None, mark_as_current: bool) -> None:
    vars(theirs)[_OURS] = span
    if span is not None:
        span.memo[_HANDLING] = id(sys.exception())
        if mark_as_current:
            activate(span)


def _passing_error(span: OpenSpan) -> BaseException | None:
    """Spans are finished in `finally` blocks, where the error on its way out can be seen."""
    error = sys.exception()
    return None if id(error) == span.memo[_HANDLING] else error


def _trace_finished(trace: Any, reset_current: bool = False) -> None:
    if span := vars(trace).get(_OURS):
        vars(trace)[_OURS] = None
        span.end(span.memo.pop("output", UNSET), _passing_error(span))


def _span_started(theirs: Any, mark_as_current: bool = False) -> None:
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
    _keep(theirs, span, mark_as_current)


def _error_set(theirs: Any, error: Any) -> None:
    if span := vars(theirs).get(_OURS):
        span.memo["stated error"] = {"type": "SpanError", "message": error.get("message")}


def _span_finished(theirs: Any, reset_current: bool = False) -> None:
    if not (span := vars(theirs).get(_OURS)):
        return
    vars(theirs)[_OURS] = None
    data, attrs = theirs.span_data, None
    output = span.memo.pop("output", getattr(data, "output", None))
    if data.type == "handoff":
        attrs = {"from": data.from_agent, "to": data.to_agent}
        _note_route(span, data)
    elif data.type == "guardrail":
        attrs = {"triggered": data.triggered}
    elif span.kind == "model":
        attrs = {name: value for name in ("model", "usage") if (value := getattr(data, name, None))}
    elif span.kind != "agent" and (input := getattr(data, "data", getattr(data, "input", None))):
        span.update(input=input)  # A program fills this in as it goes.
    error = _passing_error(span) or span.memo.get("stated error")
    span.end(UNSET if output is None else output, error, attrs=attrs)


def _note_route(span: OpenSpan, data: Any) -> None:
    call = active_call.get()
    if data.to_agent and span.parent is not None:
        span.update(name=data.to_agent)
        candidates = [{"name": name} for name in (call.handoffs if call else ())]
        route = {"to": data.to_agent, "source": data.from_agent, "mode": "handoff"}
        span.parent.note("route", route | {"candidates": candidates})
