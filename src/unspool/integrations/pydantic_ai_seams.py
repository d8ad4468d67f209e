"""Where Pydantic AI hands over to a model or a tool."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from unspool.integrations.pydantic_ai_messages import read_prompt, read_reply
from unspool.integrations.run_context import RunContext
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan, start

Method = Callable[..., Any]

FRAMEWORK = {"framework": "pydantic_ai"}
# These only pass a call on, to a model or a toolset that is recorded.
PASSING_MODELS = {"WrapperModel", "FallbackModel"}
PASSING_TOOLSETS = {"WrapperToolset", "CombinedToolset", "DynamicToolset", "OutputToolset"}


def install() -> None:
    from pydantic_ai.models import Model
    from pydantic_ai.toolsets import AbstractToolset

    requests = {"request": _request, "request_stream": _request_stream}
    wrap_implementations(Model, requests, only=_none_of(PASSING_MODELS))
    wrap_implementations(AbstractToolset, {"call_tool": _call_tool}, _none_of(PASSING_TOOLSETS))


def _none_of(names: set[str]) -> Callable[[type], bool]:
    return lambda cls: not any(base.__name__ in names for base in cls.__mro__)


class ModelRequest:
    """The prompt and the reply are written only if no HTTP exchange has told them."""

    def __init__(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.span: OpenSpan | None = None
        self._unwritten: Callable[[], Any] | None = None
        here = current()
        if here is not None and here.memo.get("model") == id(model):
            return  # An override called `super()`.
        with shielded("recording a Pydantic AI model call"):
            names = ("messages", "model_settings", "model_request_parameters")
            given: Any = {**dict(zip(names, args, strict=False)), **kwargs}
            prompt = functools.partial(read_prompt, model.model_name, *map(given.get, names))
            self._unwritten = prompt if model.base_url else None
            attrs = {**FRAMEWORK, "model": model.model_name, "provider": model.system}
            self.span = start(
                "model", model.model_name, UNSET if model.base_url else prompt(), attrs
            )
            if self.span:
                self.span.memo["model"] = id(model)

    def end(self, response: Any, error: BaseException | None, *, complete: bool = True) -> None:
        if self.span is None:
            return
        output: Any = UNSET
        with shielded("recording a Pydantic AI model call"):
            if "attempts" not in self.span.memo:
                if self._unwritten:
                    self.span.update(input=self._unwritten())
                if response is not None:
                    output = read_reply(response, complete=complete and error is None)
        self.span.end(output, error, None if complete or error else "cancelled")


def _request(original: Method) -> Method:
    @functools.wraps(original)
    async def request(model: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = ModelRequest(model, args, kwargs)
        if call.span is None:
            return await original(model, *args, **kwargs)
        try:
            with inside(call.span):
                response = await original(model, *args, **kwargs)
        except BaseException as error:
            call.end(None, error)
            raise
        call.end(response, None)
        return response

    return request


class _Stream:
    """The span is current only while the stream opens, and not while the program reads it."""

    def __init__(self, manager: Any, begin: Callable[[], ModelRequest]) -> None:
        self._manager, self._begin = manager, begin

    async def __aenter__(self) -> Any:
        self._call = self._begin()
        try:
            with inside(self._call.span or current()):
                self._stream = await self._manager.__aenter__()
        except BaseException as error:
            self._call.end(None, error)
            raise
        return self._stream

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> Any:
        try:
            return await self._manager.__aexit__(kind, error, trace)
        finally:
            response = None
            with shielded("reading a Pydantic AI stream"):
                response = self._stream.get()
            complete = getattr(response, "state", "complete") == "complete"
            self._call.end(response, error, complete=complete)


def _request_stream(original: Method) -> Method:
    @functools.wraps(original)
    def request_stream(model: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _Stream(original(model, *args, **kwargs), lambda: ModelRequest(model, args, kwargs))

    return request_stream


def _run_context(turn: OpenSpan) -> RunContext:
    agent = turn.parent or turn
    return agent.memo.setdefault("run context", RunContext())  # type: ignore[no-any-return]


def _call_tool(original: Method) -> Method:
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry

    @functools.wraps(original)
    async def call_tool(self: Any, name: str, tool_args: Any, ctx: Any, tool: Any) -> Any:
        here, call_id = current(), ctx.tool_call_id
        if here is None or (here.kind == "tool" and here.attrs.get("call_id") == call_id):
            return await original(self, name, tool_args, ctx, tool)
        here.memo.setdefault("tool calls", set()).add(call_id)
        span = start("tool", ctx.tool_name or name, tool_args, {**FRAMEWORK, "call_id": call_id})
        context, requests = {"deps": ctx.deps, "usage": ctx.usage}, ctx.usage.requests

        async def perform() -> Any:
            try:
                return await original(self, name, tool_args, ctx, tool)
            finally:
                # The usage is put back only for a tool whose delegate has added to it.
                if ctx.usage.requests == requests:
                    del context["usage"]

        try:
            with inside(span), _run_context(here).noting_changes(span, ctx.deps):
                control = (ModelRetry, ApprovalRequired, CallDeferred)
                return await boundary.acall(span, perform, context=context, control=control)
        except ModelRetry as retry:
            if span:
                span.note("retry", {"attempt": ctx.retry + 2, "error": str(retry)})
                span.end()
            raise
        except (ApprovalRequired, CallDeferred):
            if span:
                span.end(status="paused")
            raise

    return call_tool
