"""LangChain: a callback handler that turns chains, models, tools and retrievers into spans."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from unspool.adapter import Attr
from unspool.adapter.spans import UNSET, failed_while, show_console, turn_on
from unspool.integrations.langchain.calls import (
    ChainCall,
    ModelCall,
    RetrieverCall,
    ToolCall,
    calling_model,
    calls,
)
from unspool.integrations.langchain.messages import readable
from unspool.integrations.langgraph import calls as langgraph_calls

P = ParamSpec("P")

# Calls that only pass data on, or that LangChain's own chains are made of.
WRAPPER_PREFIXES = ("Runnable", "ChannelWrite", "ChannelRead", "map:key:")
WRAPPER_SUFFIXES = ("PromptTemplate", "Parser", "Passthrough")
WRAPPERS = {"insert_history", "load_history", "check_sync_or_async", "call_model", "Prompt"}
WRAPPERS |= {"_enter_history", "_aenter_history", "_call_runnable_sync", "_call_runnable_async"}
WRAPPERS |= {"format_inputs", "format_docs", "retrieve_documents", "StructuredPrompt", "Unnamed"}
HTTP_PROVIDERS = {"openai", "azure", "anthropic", "google_genai", "groq", "deepseek", "xai"}


def _hook(method: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            method(*args, **kwargs)
        except Exception as error:
            failed_while("recording a LangChain call", error)

    return guarded


class Handler(BaseCallbackHandler):  # type: ignore[misc]
    run_inline = True  # Async calls would otherwise report from another thread, with a delay.
    _opens_run = False

    @_hook
    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        graph = langgraph_calls.take_starting_graph()
        if run_id in calls:
            return
        parent, name = _parent(details), _name(serialized, details)
        metadata = details.get("metadata") or {}
        call: ChainCall
        if graph is not None:
            call = langgraph_calls.GraphCall(run_id, parent, name, opens_run=self._opens_run)
            call.begin(graph, inputs, metadata)
        elif parent and langgraph_calls.is_step(parent, name, metadata):
            call = langgraph_calls.StepCall(run_id, parent, name, opens_run=False)
            call.begin(inputs, metadata)
        else:
            call = ChainCall(run_id, parent, name, opens_run=self._opens_run)
            call.input = inputs
            if parent is None and details.get("run_type") not in ("prompt", "parser"):
                label = "chain" if name.startswith("Runnable") else name
                call.show("workflow", inputs, _workflow_attrs(run_id, metadata), label)
            elif parent is not None and not _is_wrapper(parent, name, details):
                call.show("custom", readable(inputs))
        call.register()

    @_hook
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        self._end_chain(run_id, details, outputs, None)

    @_hook
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self._end_chain(run_id, details, UNSET, error)

    @_hook
    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any
    ) -> None:
        self._start_model(serialized, messages[0], run_id, details)

    @_hook
    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **details: Any) -> None:
        self._start_model(serialized, prompts, run_id, details)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **details: Any) -> None:
        if isinstance(call := calls.get(run_id), ModelCall):
            call.waiting = False

    on_stream_event = on_llm_new_token

    @_hook
    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if isinstance(call := calls.get(run_id), ModelCall):
            call.tell(details.get("response"), complete=False)
        _finish(run_id, error=error)

    @_hook
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        if run_id not in calls:
            name = _name(serialized, {})
            call = ToolCall(run_id, _parent(details), name, opens_run=self._opens_run)
            arguments, call_id = details.get("inputs"), details.get("tool_call_id")
            attrs = {Attr.CALL_ID: call_id} if call_id else None
            call.show("tool", input_str if arguments is None else arguments, attrs)
            call.register()

    @_hook
    def on_retriever_start(
        self, serialized: Any, query: Any, *, run_id: UUID, **details: Any
    ) -> None:
        if run_id not in calls:
            name = _name(serialized, details)
            call = RetrieverCall(run_id, _parent(details), name, opens_run=self._opens_run)
            call.begin(query)
            call.register()

    @_hook
    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        _finish(run_id, output)

    @_hook
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        _finish(run_id, error=error)

    on_llm_end = on_retriever_end = on_tool_end
    on_retriever_error = on_tool_error

    @_hook
    def on_retry(self, retry_state: Any, *, run_id: UUID, **details: Any) -> None:
        if (call := calls.get(run_id)) and call.host and retry_state.outcome:
            error = retry_state.outcome.exception()
            data = {"attempt": retry_state.attempt_number + 1, "error": repr(error)}
            call.host.note("retry", data)

    def _start_model(self, serialized: Any, messages: Any, run_id: UUID, details: Any) -> None:
        if run_id in calls:
            return
        metadata, params = details.get("metadata") or {}, details.get("invocation_params") or {}
        name = params.get("model") or params.get("model_name") or metadata.get("ls_model_name")
        name = str(name or _name(serialized, details))
        call = ModelCall(run_id, _parent(details), name, opens_run=self._opens_run)
        provider = metadata.get("ls_provider")
        call.begin(messages, params, provider, over_http=provider in HTTP_PROVIDERS)
        call.register()
        if details.get("batch_size", 1) == 1:
            calling_model.set(call)

    def _end_chain(self, run_id: UUID, details: Any, output: Any, error: Any) -> None:
        if call := calls.get(run_id):
            # The input of a streamed chain is only known at its end.
            if (inputs := details.get("inputs")) is not None:
                call.input = inputs
                if call.span:
                    call.span.update(input=readable(inputs) if call.parent else inputs)
            call.finish(output, error)


class CallbackHandler(Handler):
    """Record the calls that are given this handler: `config={"callbacks": [CallbackHandler()]}`.

    Outside a run, each top-level call is a run of its own. With `console`, a line is printed as
    each call starts and ends. Under `unspool run` and `unspool.init()` it is not needed.
    """

    _opens_run = True

    def __init__(self, *, console: bool = False) -> None:
        super().__init__()
        turn_on()
        if console:
            show_console()


def _parent(details: Any) -> ChainCall | None:
    return calls.get(details.get("parent_run_id"))


def _name(serialized: Any, details: Any) -> str:
    serialized = serialized or {}
    return str(details.get("name") or serialized.get("name") or serialized.get("id", ["chain"])[-1])


def _finish(run_id: UUID, output: Any = UNSET, error: BaseException | None = None) -> None:
    if call := calls.get(run_id):
        call.finish(output, error)


def _workflow_attrs(run_id: UUID, metadata: Any) -> dict[str, Any]:
    group = metadata.get("thread_id") or metadata.get("session_id")
    return {Attr.TRACE_ID: str(run_id), **({Attr.GROUP: str(group)} if group else {})}


def _is_wrapper(parent: ChainCall, name: str, details: Any) -> bool:
    tags = details.get("tags") or ()
    if details.get("run_type") in ("prompt", "parser") or "langsmith:hidden" in tags:
        return True
    if isinstance(parent, langgraph_calls.StepCall):
        # After the node itself come its routers, which show as routes.
        routes = any(tag.startswith("seq:step:") and tag != "seq:step:1" for tag in tags)
        if routes or name == parent.name:
            return True
    return name in WRAPPERS or name.startswith(WRAPPER_PREFIXES) or name.endswith(WRAPPER_SUFFIXES)
