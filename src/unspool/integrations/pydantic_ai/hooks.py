"""Where Pydantic AI runs an agent, and hands over to a model or a tool.

It hooks classes and adds no capability or tracer, so the program's instrumentation is untouched.
"""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from functools import partial
from typing import Any

from unspool.adapter import (
    Attr,
    Call,
    Custom,
    Model,
    Seeing,
    Seen,
    Tool,
    Watch,
    arguments,
    current,
    none_of,
)
from unspool.adapter.spans import UNSET, OpenSpan, add_locator, ignored, shielded
from unspool.integrations.pydantic_ai.messages import read_prompt, read_reply
from unspool.integrations.pydantic_ai.runs import FRAMEWORK, CalledTools, RecordedRun

# These only pass a call on, to a model or a toolset that is recorded.
PASSING_MODELS = {"WrapperModel", "FallbackModel"}
PASSING_TOOLSETS = {"WrapperToolset", "CombinedToolset", "DynamicToolset", "OutputToolset"}
CONTROL = {"ApprovalRequired": "paused", "CallDeferred": "paused"}

_running: ContextVar[RecordedRun | None] = ContextVar("unspool_pydantic_ai", default=None)


def _locate() -> OpenSpan | None:
    return (running.turn or running.span) if (running := _running.get()) else None


def _naming(original: Any) -> Any:
    """An agent looks for its name among its caller's variables, which must not be ours."""

    def iter_(agent: Any, /, *args: Any, **kwargs: Any) -> Any:
        with shielded("naming a Pydantic AI agent"):
            if kwargs.get("infer_name", True) and agent.name is None:
                agent._infer_name(inspect.currentframe())
                kwargs["infer_name"] = False
        return original(agent, *args, **kwargs)

    return iter_


def _iter(c: Call) -> Seeing:
    """Every way of running an agent goes through this context manager."""
    add_locator(_locate)
    token = _running.set(run := RecordedRun(c.self, arguments(c)))
    with shielded("recording a Pydantic AI agent"):
        run.begin(c.user_prompt)
    end = yield None
    with ignored(ValueError):  # A stream may be closed from another task.
        _running.reset(token)
    run.end(end.result, end.error)


def _new_turn(c: Call) -> None:
    if running := _running.get():
        running.next_turn(c.self)


def _streamed_all(c: Call) -> None:
    if running := _running.get():
        running.has_streamed_all = True


def _request(streams: bool, c: Call) -> Seeing:
    model = c.self
    given = (c.messages, c.model_settings, c.model_request_parameters)
    prompt = partial(read_prompt, model.model_name, *given)
    attrs = {**FRAMEWORK, Attr.MODEL: model.model_name, Attr.PROVIDER: model.system}
    end = yield Seen(model.model_name, prompt if model.base_url else prompt(), attrs=attrs)
    response = end.result.get() if streams and end.result else end.result
    complete = not streams or getattr(response, "state", "complete") == "complete"
    if not complete and end.error is None:
        end.status = "cancelled"
    if end.span and not end.span.attempts and response is not None:
        end.output = read_reply(response, complete=complete and end.error is None)


def _call_tool(c: Call) -> Seeing:
    here, ctx = current(), c.ctx
    if here is None or (here.kind == "tool" and here.attrs.get(Attr.CALL_ID) == ctx.tool_call_id):
        return
    here.part(CalledTools).add(ctx.tool_call_id)
    context, requests = {"deps": ctx.deps, "usage": ctx.usage}, ctx.usage.requests
    yield Seen(
        ctx.tool_name or c.name,
        c.tool_args,
        attrs=FRAMEWORK,
        call_id=ctx.tool_call_id,
        context=context,
        state=ctx.deps,
        function=_function_of(c.self, c.name),
    )
    if ctx.usage.requests == requests:  # It is put back only where a delegate has added to it.
        context.pop("usage", None)


def _function_of(toolset: Any, name: str) -> Any:
    tools = getattr(toolset, "__dict__", {}).get("tools")
    return getattr(tools.get(name), "function", None) if isinstance(tools, dict) else None


_MODELS = {"only": none_of(*PASSING_MODELS), "output": lambda _: UNSET}

HOOKS = [
    Watch("pydantic_ai:Agent.iter", _iter, required=True),
    Custom("pydantic_ai:Agent.iter", _naming),
    Watch("pydantic_ai:ModelRequestNode.run,stream", _new_turn),
    Watch("pydantic_ai.result:StreamedRunResult._marked_completed?", _streamed_all),
    Model("pydantic_ai.models:Model.request+", partial(_request, False), **_MODELS),
    Model("pydantic_ai.models:Model.request_stream+", partial(_request, True), **_MODELS),
    Tool(
        "pydantic_ai.toolsets:AbstractToolset.call_tool+",
        _call_tool,
        control=CONTROL,
        only=none_of(*PASSING_TOOLSETS),
    ),
]
