"""The hooks for its agents and workflows, query engines, retrievers and stores."""

from __future__ import annotations

from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Conversations,
    End,
    Held,
    Hooked,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    Write,
    arguments,
    class_names,
    current,
    described,
    given,
    handoff,
    none_of,
    stopped_early,
)
from unspool.adapter.spans import OpenSpan, Turns, Visit, start
from unspool.integrations.llama_index.context import SENDING, ToolContext

_CORE = "llama_index.core"
_CHATS = f"{_CORE}.storage.chat_store.base:BaseChatStore"
_DATABASE = f"{_CORE}.storage.chat_store.base_db:AsyncDBChatStore"
_AGENTS = {"BaseWorkflowAgent", "AgentWorkflow"}
_CONTROL = {"WaitingForEvent": "paused", "WorkflowCancelledByUser": "cancelled"}


class _Speaker:
    """The agent whose turn it is. Its steps run in separate tasks, so no call holds them."""

    span: OpenSpan | None = None
    has_waited = False

    def become(self, agent: Any, workflow: OpenSpan, asked: Any) -> None:
        if self.span is not None and self.span.name == agent.name:
            return
        self.end()
        workflow.place = None
        attrs = described(agent.system_prompt, (tool.metadata.name for tool in agent.tools or ()))
        attrs[Attr.FRAMEWORK] = workflow.attrs[Attr.FRAMEWORK]
        self.span = start("agent", agent.name, asked, attrs, parent=workflow)
        if self.span is not None:
            self._turns = Turns(self.span)
            workflow.place = self.span.place

    def end(self, error: BaseException | None = None) -> None:
        if self.span is not None:
            self._turns.end(error)
            self.span.end(error=error)


def _follow(handler: Any, visit: Visit) -> None:
    def done(task: Any) -> None:
        try:
            result = task.result()
        except BaseException as error:
            return visit.close(None, error)
        visit.close(getattr(result, "result", result), None)

    getattr(handler, "_result_task", handler).add_done_callback(done)


def _workflow(c: Call) -> Seeing:
    event = given(c, "start_event")
    passed = dict(event.items()) if event else arguments(c)
    passed = {name: value for name, value in passed.items() if value is not None}
    for name in ("ctx", "run_id", "start_event"):
        passed.pop(name, None)
    memory = passed.pop("memory", None)
    is_agent = bool(class_names(c.self) & _AGENTS)
    input = passed.pop("user_msg", None) if is_agent else passed
    name = c.self.name if "BaseWorkflowAgent" in class_names(c.self) else type(c.self).__name__
    attrs, session = {Attr.GIVEN: passed if is_agent else {}}, getattr(memory, "session_id", None)
    end = yield Seen(name, input, attrs=attrs, group=session, follow=_follow)
    if is_agent and end.error is None and end.status is None:
        end.output = getattr(end.result, "structured_response", None) or str(end.result)
    if end.span is not None:
        (speaker := end.span.part(_Speaker)).end(end.error)
        if speaker.has_waited and end.raised is None:
            end.span.note("resume", {})


def _take_step(c: Call) -> None:
    if (here := current()) and here.kind == "workflow":
        asked = next((each.content for each in reversed(c.llm_input) if each.role == "user"), None)
        here.part(_Speaker).become(c.self, here, asked)


def _step(c: Call) -> Seeing:
    if not class_names(c.workflow) & _AGENTS:
        _note_wait((yield Seen(c.func.__name__, c.event)))


def _note_wait(end: End) -> None:
    """A step that waits for an event ends there, and is run again when the event comes."""
    if end.span is not None and end.status == "paused":
        for span in end.span.upwards():
            span.part(_Speaker).has_waited = True


def _swap_step(c: Call, hooked: Hooked) -> None:
    c.func = hooked(c.func)


def _tool(c: Call) -> Seeing:
    tool, passed = c.self, arguments(c)
    name, ctx = tool.metadata.name, passed.pop(getattr(tool, "ctx_param_name", None) or "", None)
    if name == "handoff" and ctx and (here := current()):
        speaker = here.part(_Speaker).span
        yield handoff(name, speaker.name if speaker else "", passed.get("to_agent", ""))
        return
    own = getattr(tool, "_real_fn", None)
    if not ctx:
        yield Seen(name, passed, function=own)
        return
    used = ToolContext(ctx)
    end = yield Seen(name, passed, context=used.state, changing={"sent": used.events}, function=own)
    _note_wait(end)
    used.settle()


def _swap_tool(c: Call, hooked: Hooked) -> None:
    c.self = hooked.copy_of(c.self, "_fn", "_async_fn")


def _query(c: Call) -> Seen:
    return Seen(type(c.self).__name__, str(c.str_or_query_bundle))


def _retrieve(c: Call) -> Seeing:
    query = str(c.str_or_query_bundle)
    end = yield Seen(type(c.self).__name__, {"query": query})
    found = end.result or ()
    end.retrieved(
        query, ({"id": n.node_id, "content": n.get_content(), "score": n.score} for n in found)
    )


def _chat(c: Call) -> dict[str, Any]:
    status = getattr(c, "status", "active")
    return {"key": c.key, "status": getattr(status, "value", status)}


_ON_DISK: dict[str, Any] = {"only": none_of("SimpleChatStore", "SimpleVectorStore")}
_chats = Conversations("chat", _chat, **_ON_DISK)
WORKFLOWS = [
    Scope("workflows.workflow:Workflow.run", "workflow", _workflow, control=_CONTROL),
    Held(
        Scope("workflows.runtime.types.step_function:partial", "step", _step, control=_CONTROL),
        _swap_step,
    ),
    *SENDING,
]
HOOKS = [
    Watch(f"{_CORE}.agent.workflow.base_agent:BaseWorkflowAgent.take_step+", _take_step),
    Watch(
        [
            f"{_CORE}.agent.workflow:BaseWorkflowAgent._generate_early_stopping_response?",
            f"{_CORE}.agent.workflow:AgentWorkflow._generate_early_stopping_response?",
        ],
        lambda _: stopped_early("max_iterations was reached, so an answer was forced"),
    ),
    Held(Tool(f"{_CORE}.tools:FunctionTool.call,acall", _tool, control=_CONTROL), _swap_tool),
    Tool(
        f"{_CORE}.tools.types:BaseTool.__call__,call?,acall?+",
        _tool,
        only=none_of("FunctionTool", "BaseToolAsyncAdapter"),
    ),
    Scope(f"{_CORE}.base.base_query_engine:BaseQueryEngine.query,aquery+", "step", _query),
    Tool(f"{_CORE}.base.base_retriever:BaseRetriever.retrieve,aretrieve", _retrieve, "retrieval"),
    _chats.read([f"{_CHATS}.get_messages,aget_messages+", f"{_DATABASE}.get_messages+"]),
    _chats.write(
        [f"{_CHATS}.set_messages,aset_messages+", f"{_DATABASE}.set_messages+"],
        lambda c, _: list(c.messages),
    ),
    _chats.write(
        [f"{_CHATS}.add_message,async_add_message+", f"{_DATABASE}.add_message,add_messages+"],
        lambda c, held: [*(held or ()), *(given(c, "messages") or [c.message])],
    ),
    _chats.write(f"{_DATABASE}.archive_oldest_messages+", lambda c, held: (held or [])[c.n :]),
    Store([_CHATS, _DATABASE], **_ON_DISK),
    Write(
        f"{_CORE}.vector_stores.types:BasePydanticVectorStore.add,async_add+",
        lambda c: [node.node_id for node in c.nodes],
        **_ON_DISK,
    ),
    Write(f"{_CORE}.vector_stores.types:BasePydanticVectorStore.delete,adelete,clear+", **_ON_DISK),
]


async def _call(target: Any, recorded: Recorded) -> Any:
    if not class_names(target) & _AGENTS:
        return await target.run(**recorded.input)
    from llama_index.core.memory import Memory

    session = recorded.span.attrs.get(Attr.GROUP)
    memory = Memory.from_defaults(session_id=session) if session else None
    return await target.run(user_msg=recorded.input, memory=memory, **recorded.given)


AGENTS = Agents(_call, ("llama-index",), is_call=lambda recorded: Attr.GIVEN in recorded.span.attrs)
