"""The Agents SDK's own traces and spans, seen where they are made so that no processor is needed.

Models, tools, guardrails and turns are recorded where they happen, which tells more. Here are
agents, handoffs, and whatever the program traces by hand.
"""

from __future__ import annotations

import sys
from types import MethodType
from typing import Any

from unspool.adapter import Attr, Call, Seeing, Watch, given
from unspool.adapter.spans import UNSET, OpenSpan, make_current, start
from unspool.integrations.openai_agents import TraceProcessor
from unspool.integrations.openai_agents.calls import FRAMEWORK, NAME, Traced, active_call
from unspool.integrations.openai_agents.graph import target_name
from unspool.integrations.openai_agents.models import agent_attrs

_OURS, _MADE = "_unspool_span", "_unspool_made"
_KINDS = {"agent": "agent", "handoff": "handoff", "guardrail": "guardrail", "function": "tool"}
_KINDS |= {"generation": "model", "response": "model", "transcription": "model", "speech": "model"}
_OF_THE_RUNNER = ("task", "turn")
_RECORDED_ELSEWHERE = {
    "function",
    "generation",
    "response",
    "guardrail",
    "mcp_tools",
    *_OF_THE_RUNNER,
}


def _asked_by_sdk() -> bool:
    frame: Any = sys._getframe(2)
    while frame.f_code.co_name in ("create_span", "create_trace") or (
        module := frame.f_globals.get("__name__") or ""
    ).startswith(("unspool.", "agents.tracing.create")):
        frame = frame.f_back
    return module.startswith("agents.")


def _create_trace(c: Call) -> Seeing:
    trace = (yield None).result
    vars(trace)[_MADE] = c  # One that is turned off forgets even its name.
    if given(c, "disabled") and active_call.get() is None and _asked_by_sdk():
        vars(trace)[_OURS] = None  # It only hides the caller's trace for a moment.


def _trace_started(c: Call) -> None:
    trace, call = c.self, active_call.get()
    of_runner = call is not None and call.agent is None
    if _OURS in vars(trace) and not of_runner:
        return
    made = vars(trace).pop(_MADE, None)
    stated = {
        Attr.TRACE_ID: given(made, "trace_id") if trace.trace_id == "no-op" else trace.trace_id,
        Attr.GROUP: getattr(trace, "group_id", given(made, "group_id")),
        "metadata": getattr(trace, "metadata", given(made, "metadata")),
    }
    name, span = given(made, "name") or trace.name, None
    if not of_runner:
        attrs = FRAMEWORK | {key: value for key, value in stated.items() if value}
        if span := start("workflow", name, attrs=attrs, opens_run=TraceProcessor.in_use):
            span.part(Traced).is_trace = True
    elif call and (own := call.workflow):
        call.trace_id = stated.pop(Attr.TRACE_ID)  # Alone it is not worth a line.
        news = {k: v for k, v in stated.items() if v and v != own.attrs.get(k)}
        if news or name != own.name:
            own.update(name, attrs=news)
    _keep(trace, span, c.mark_as_current)


def _keep(theirs: Any, span: OpenSpan | None, mark_as_current: bool) -> None:
    vars(theirs)[_OURS] = span
    if span is not None:
        span.part(Traced).handling = id(sys.exception())
        if mark_as_current:
            make_current(span)


def _passing_error(span: OpenSpan) -> BaseException | None:
    """Spans are finished in `finally` blocks, where the error on its way out can be seen."""
    error = sys.exception()
    return None if id(error) == span.part(Traced).handling else error


def _trace_finished(c: Call) -> None:
    if span := vars(c.self).get(_OURS):
        vars(c.self)[_OURS] = None
        span.end(span.part(Traced).output, _passing_error(span))


def _create_span(c: Call) -> Seeing | None:
    if (data := c.span_data).type in _OF_THE_RUNNER and active_call.get() is not None:
        return None
    is_repeat = data.type in _RECORDED_ELSEWHERE or getattr(data, "name", "") == "Agent run"
    return None if is_repeat and _asked_by_sdk() else _hook_span(given(c, "parent"))


def _hook_span(parent: Any) -> Seeing:
    """The object and not its class, since most of the SDK's spans are left alone."""
    if (theirs := (yield None).result) is None:
        return
    vars(theirs)[_MADE] = parent
    for name, method in _SPAN_METHODS.items():
        vars(theirs)[name] = MethodType(method, theirs)


def _span_started(c: Call) -> None:
    if _OURS in vars(theirs := c.self):
        return
    data, call, parent = theirs.span_data, active_call.get(), vars(theirs).pop(_MADE, None)
    kind, attrs = _KINDS.get(data.type, "custom"), FRAMEWORK
    name = getattr(data, "name", None) or getattr(data, "model", None) or data.type
    input = (data.data if data.type == "custom" else getattr(data, "input", None)) or UNSET
    if kind == "agent" and call is not None:
        if call.agent is None:  # The trace's id too, so that a run that is killed has it.
            input, attrs = (
                call.input,
                attrs | ({Attr.TRACE_ID: call.trace_id} if call.trace_id else {}),
            )
        if (agent := call.next_agent) is not None and agent.name == name:
            handoffs = [target_name(handoff) for handoff in agent.handoffs]
            attrs = attrs | agent_attrs(agent.instructions, agent.tools, handoffs)
    span = start(
        kind,
        getattr(data, "to_agent", None) or name,
        input,
        attrs,
        parent=vars(parent).get(_OURS) if parent else None,
        private=bool(call and call.private),
    )
    if kind == "agent" and call is not None:
        call.agent, call.is_described = span, False
    _keep(theirs, span, c.mark_as_current)


def _error_set(c: Call) -> None:
    if span := vars(c.self).get(_OURS):
        span.part(Traced).stated_error = {"type": "SpanError", "message": c.error.get("message")}


def _span_finished(c: Call) -> None:
    theirs = c.self
    for name in _SPAN_METHODS:
        vars(theirs).pop(name, None)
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
        attrs = {k: v for k in (Attr.MODEL, Attr.USAGE) if (v := getattr(data, k, None))}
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


def _start(self: Any, mark_as_current: bool = False, *args: Any, **kwargs: Any) -> Any:
    return type(self).start(self, mark_as_current, *args, **kwargs)


def _finish(self: Any, *args: Any, **kwargs: Any) -> Any:
    return type(self).finish(self, *args, **kwargs)


def _set_error(self: Any, error: Any, *args: Any, **kwargs: Any) -> Any:
    return type(self).set_error(self, error, *args, **kwargs)


_SPAN_METHODS = {
    "start": Watch([], _span_started, framework=NAME).around(_start),
    "finish": Watch([], _span_finished, framework=NAME).around(_finish),
    "set_error": Watch([], _error_set, framework=NAME).around(_set_error),
}
HOOKS = [
    Watch("agents.tracing.provider:DefaultTraceProvider.create_trace", _create_trace),
    Watch("agents.tracing.provider:TraceProvider.create_span+", _create_span),
    Watch(_of_traces("start"), _trace_started),
    Watch(_of_traces("finish"), _trace_finished),
]
