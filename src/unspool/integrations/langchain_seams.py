"""Where LangChain hands over to a tool, a retriever or a model. Callbacks only observe these."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import var_child_runnable_config

from unspool.integrations.langchain_calls import (
    ModelCall,
    RetrieverCall,
    ToolCall,
    calling_model,
    calling_retriever,
    calls,
    running_call,
)
from unspool.integrations.patching import wrap
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.playback.volatile import UUID
from unspool.recorder.current import inside
from unspool.recorder.faults import shielded

Method = Callable[..., Any]


def install() -> None:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool

    wrap_implementations(BaseTool, {"_run": _tool, "_arun": _async_tool})
    retrievers = {"_get_relevant_documents": _retriever}
    wrap_implementations(BaseRetriever, retrievers | {"_aget_relevant_documents": _async_retriever})
    wrap(BaseChatModel, "_generate_with_cache", _generate)
    wrap(BaseChatModel, "_agenerate_with_cache", _async_generate)


def _enter_tool() -> ToolCall | None:
    """The tool call that has just started. None in the inner of two wrappers."""
    call = running_call()
    if not isinstance(call, ToolCall) or call.entered:
        return None
    call.entered = True
    return call


def _pair_message_ids(arguments: dict[str, Any]) -> None:
    """A tool that is given the state may return its messages, as a handoff does.

    LangGraph makes their ids anew in each run, and would take served ones for further messages.
    """
    ids: list[str] = []
    with shielded("reading the state that a tool is given"):
        for value in arguments.values():
            state = value.state if type(value).__name__ == "ToolRuntime" else value
            fields = state if isinstance(state, dict) else getattr(state, "__dict__", {})
            messages = state if isinstance(state, list) else fields.get("messages")
            for message in messages if isinstance(messages, list) else ():
                if isinstance(message, BaseMessage):
                    ids.append(next(iter(UUID.findall(message.id or "")), ""))
    if any(ids):
        recorded = boundary.read("message ids", len(ids), lambda: ids)
        if player := boundary.Active.player:
            pairs = zip(recorded, ids, strict=False)
            player.matcher.accept([(old, new) for old, new in pairs if new and old != new])


@contextmanager
def _tool_options(call: ToolCall, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    _pair_message_ids(arguments)
    configurable = (var_child_runnable_config.get() or {}).get("configurable", {})
    context = getattr(configurable.get("__pregel_runtime"), "context", None)
    errors = sys.modules.get("langgraph.errors")
    with call.run_context.noting_changes(call.span, context):
        yield {"context": context, "control": (errors.GraphBubbleUp,) if errors else ()}


def _tool(original: Method) -> Method:
    @functools.wraps(original)
    def run(*args: Any, **kwargs: Any) -> Any:
        if (call := _enter_tool()) is None:
            return original(*args, **kwargs)
        with _tool_options(call, kwargs) as options:
            return boundary.call(call.span, lambda: original(*args, **kwargs), **options)

    return run


def _async_tool(original: Method) -> Method:
    @functools.wraps(original)
    async def run(*args: Any, **kwargs: Any) -> Any:
        if (call := _enter_tool()) is None:
            return await original(*args, **kwargs)
        with _tool_options(call, kwargs) as options:
            return await boundary.acall(call.span, lambda: original(*args, **kwargs), **options)

    return run


def _enter_retriever(kwargs: dict[str, Any]) -> RetrieverCall | None:
    manager = kwargs.get("run_manager")
    call = calls.get(manager.run_id) if manager else calling_retriever.get()
    if not isinstance(call, RetrieverCall) or call.entered:
        return None
    call.entered = True
    return call


def _noting(call: RetrieverCall, documents: Any) -> Any:
    # Before the span ends: a retriever that is called on its own ends its run too.
    call.note_documents(documents)
    return documents


def _retriever(original: Method) -> Method:
    @functools.wraps(original)
    def retrieve(*args: Any, **kwargs: Any) -> Any:
        if (call := _enter_retriever(kwargs)) is None:
            return original(*args, **kwargs)
        with inside(call.span):
            return boundary.call(call.span, lambda: _noting(call, original(*args, **kwargs)))

    return retrieve


def _async_retriever(original: Method) -> Method:
    @functools.wraps(original)
    async def retrieve(*args: Any, **kwargs: Any) -> Any:
        if (call := _enter_retriever(kwargs)) is None:
            return await original(*args, **kwargs)

        async def perform() -> Any:
            return _noting(call, await original(*args, **kwargs))

        try:
            with inside(call.span):
                return await boundary.acall(call.span, perform)
        except BaseException as error:
            if not isinstance(error, Exception):  # LangChain reports no cancellation here.
                call.finish(error=error)
            raise

    return retrieve


def _model_call(kwargs: dict[str, Any]) -> ModelCall | None:
    """One `generate` starts the calls of all its prompts, and only then makes them."""
    call = calls.get(getattr(kwargs.get("run_manager"), "run_id", None))  # type: ignore[arg-type]
    if not isinstance(call, ModelCall):
        return None
    calling_model.set(call)
    return call


def _generate(original: Method) -> Method:
    def generate(*args: Any, **kwargs: Any) -> Any:
        _model_call(kwargs)
        return original(*args, **kwargs)

    return functools.wraps(original)(generate)


def _async_generate(original: Method) -> Method:
    @functools.wraps(original)
    async def generate(*args: Any, **kwargs: Any) -> Any:
        call = _model_call(kwargs)
        try:
            return await original(*args, **kwargs)
        except BaseException as error:
            if call and not isinstance(error, Exception):  # LangChain reports no cancellation here.
                call.finish(error=error)
            raise

    return generate
