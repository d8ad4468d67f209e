"""Where LangChain hands over to a tool, a retriever, a model or a cache. Callbacks only observe."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import var_child_runnable_config

from unspool.adapter import (
    Attr,
    Call,
    NoWait,
    Read,
    Seeing,
    Seen,
    Setup,
    Tool,
    Watch,
    Write,
    arguments,
    current,
    given,
)
from unspool.adapter.spans import add_locator, shielded
from unspool.adapter.storage import pair_message_ids
from unspool.integrations.langchain import history, search
from unspool.integrations.langchain.calls import (
    CONTROL,
    ModelCall,
    RetrieverCall,
    ToolCall,
    calling_model,
    calling_retriever,
    calls,
    locate_chain,
    locate_model,
    running_call,
)
from unspool.integrations.langchain.handler import Handler
from unspool.integrations.langchain.side_channels import SideChannels


def _register(register_configure_hook: Any) -> None:
    # As the default, and not as a value, so that every thread sees it.
    handler = ContextVar("unspool_langchain", default=Handler())  # noqa: B039
    register_configure_hook(handler, inheritable=True)
    add_locator(locate_chain)
    add_locator(locate_model)


def _tool(c: Call) -> Seeing:
    call = running_call()
    if not isinstance(call, ToolCall) or call.entered or call.span is None:
        return
    call.entered = True
    pair_message_ids(_message_ids(passed := arguments(c)))
    config: Any = var_child_runnable_config.get() or {}
    channels = SideChannels(config, passed)
    context = getattr(config.get("configurable", {}).get("__pregel_runtime"), "context", None)
    own = vars(c.self)
    function = own.get("func") or own.get("coroutine") or c.self._run
    changing = {"sent to the graph": channels.sent}
    yield Seen(span=call.span, context=context, function=function, changing=changing)
    channels.deliver()


def _message_ids(passed: dict[str, Any]) -> list[str | None]:
    """A tool that is given the state may return its messages, as a handoff does.

    LangGraph makes their ids anew in each run, and would take served ones for further messages.
    """
    ids: list[str | None] = []
    with shielded("reading the state that a tool is given"):
        for value in passed.values():
            state = value.state if type(value).__name__ == "ToolRuntime" else value
            fields = state if isinstance(state, dict) else getattr(state, "__dict__", {})
            messages = state if isinstance(state, list) else fields.get("messages")
            if isinstance(messages, list):
                ids += [message.id for message in messages if isinstance(message, BaseMessage)]
    return ids


def _retriever(c: Call) -> Seeing:
    manager = given(c, "run_manager")
    call = calls.get(manager.run_id) if manager else calling_retriever.get()
    if not isinstance(call, RetrieverCall) or call.entered or call.span is None:
        return
    call.entered = True
    end = yield Seen(span=call.span)
    if end.error is None:
        call.note_documents(end.result)
    elif not isinstance(end.error, Exception):  # LangChain reports no cancellation here.
        call.finish(error=end.error)


def _generate(c: Call) -> Seeing:
    """One `generate` starts the calls of all its prompts, and only then makes them."""
    call = calls.get(getattr(given(c, "run_manager"), "run_id", None))  # type: ignore[arg-type]
    if isinstance(call, ModelCall):
        calling_model.set(call)
        error = (yield None).error
        if error is not None and not isinstance(error, Exception):  # As for a retriever.
            call.finish(error=error)


def _looked_up(c: Call, found: Any) -> Any:
    if isinstance(found, list) and (span := locate_model()):
        span.update(attrs={Attr.CACHE_HIT: True})
    return found


def _invalid_output(c: Call) -> None:
    """`create_agent` tells this to no callback."""
    if here := current():
        here.note("validation", {"ok": False, "error": str(c.exception), "name": "output"})


_RETRIEVE = "BaseRetriever._get_relevant_documents,_aget_relevant_documents"
_MIDDLEWARE = "langchain.agents.middleware"

CORE = [
    Setup("langchain_core.tracers.context:register_configure_hook", _register, required=True),
    Tool("langchain_core.tools.base:BaseTool._run,_arun+", _tool, control=CONTROL),
    Tool(f"langchain_core.retrievers:{_RETRIEVE}+", _retriever, "retrieval"),
    Watch(
        "langchain_core.language_models.chat_models:"
        "BaseChatModel._generate_with_cache,_agenerate_with_cache",
        _generate,
    ),
    # A cache that the recording filled would otherwise answer its replay.
    Read(
        "langchain_core.caches:BaseCache.lookup,alookup+",
        "model cache",
        lambda c: c.prompt,
        then=_looked_up,
    ),
    Write("langchain_core.caches:BaseCache.update,aupdate,clear,aclear+"),
    *search.HOOKS,
    *history.HOOKS,
]
AGENTS = [
    Watch("langchain.agents.factory:_handle_structured_output_error?", _invalid_output),
    NoWait([f"{_MIDDLEWARE}.{kind}_retry:calculate_delay?" for kind in ("model", "tool")]),
]
