"""Microsoft Agent Framework."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any
from weakref import finalize

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Conversations,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    class_names,
    current,
    described,
    given,
    none_of,
    note_pause,
    stopped_early,
)
from unspool.adapter.spans import Visit

_HISTORY = "agent_framework._sessions:HistoryProvider"
_call_id: ContextVar[str | None] = ContextVar("unspool_agent_framework", default=None)


def _text(said: Any) -> Any:
    if isinstance(said, list):
        texts = [_text(each) for each in said]
        return texts[0] if len(texts) == 1 else texts
    is_message = class_names(said) & {"Message", "AgentResponse"}
    return said.text if is_message else said


def _follow(stream: Any, visit: Visit) -> None:
    if "ResponseStream" not in class_names(stream):
        # An agent of the program's own may be a plain generator, which has ended by now.
        return visit.close(None, None)

    def ended() -> None:
        if abandoned.detach():
            for update in stream.updates:
                visit.yielded(update)
            visit.close(None, getattr(stream, "_stream_error", None))

    stream.with_pull_context_manager(lambda: visit).with_cleanup_hook(ended)
    abandoned = finalize(stream, visit.close, None, GeneratorExit())


def _agent(c: Call) -> Seeing:
    agent, session, messages = c.self, given(c, "session"), given(c, "messages")
    name, is_streamed = agent.name or type(agent).__name__, bool(given(c, "stream"))
    options = getattr(agent, "default_options", {})
    names = (getattr(tool, "name", None) for tool in options.get("tools") or ())
    attrs = described(options.get("instructions"), filter(None, names))
    attrs[Attr.GIVEN] = {"stream": is_streamed}
    is_delegated = _is_delegated()
    updates: list[Any] = []
    end = yield Seen(
        name,
        _text(messages),
        attrs=attrs,
        resumes=name if _answers_an_approval(messages) else None,
        group=session.session_id if session and not is_delegated else None,
        turns=True,
        each=updates.append,
        follow=_follow if is_streamed else None,
    )
    if end.error is None:
        end.output = "".join(each.text for each in updates) if is_streamed else _text(end.result)
        if any(getattr(part, "user_input_requests", None) for part in (*updates, end.result)):
            end.status = "paused"
            if not is_delegated:  # Else the answer goes to its caller, which pauses too.
                note_pause(end.span, name)


def _answers_an_approval(said: Any) -> bool:
    inner = said if isinstance(said, list) else getattr(said, "contents", ())
    is_answer = getattr(said, "type", None) == "function_approval_response"
    return is_answer or any(map(_answers_an_approval, inner))


def _is_delegated() -> bool:
    """Such an agent gets a session of its own, which is no conversation of the user's."""
    above = here.upwards() if (here := current()) else ()
    return any(span.kind in ("tool", "step") for span in above)


def _workflow(c: Call) -> Seeing:
    outputs: list[Any] = []
    name, is_waiting = c.self.name or "workflow", False

    def each(event: Any) -> None:
        nonlocal is_waiting
        if event.type == "output":
            outputs.append(_text(event.data))
        elif event.type == "status":
            is_waiting = event.state == "IDLE_WITH_PENDING_REQUESTS"

    resumes = name if given(c, "responses") else None
    end = yield Seen(name, _text(c.message), resumes=resumes, each=each)
    end.output = outputs[0] if len(outputs) == 1 else outputs
    if is_waiting and end.error is None:
        end.status = "paused"
        note_pause(end.span, name)


def _executor(c: Call) -> Seen:
    return Seen(c.self.id, _text(getattr(c.message, "data", c.message)))


def _invoked(c: Call) -> None:
    _call_id.set(given(c, "tool_call_id"))


def _tool(c: Call) -> Seen:
    tool, passed = c.self, dict(c.call_kwargs)
    context = passed.pop(tool._context_parameter_name, None)
    if getattr(tool, "_wrapped_agent", None) is not None:
        return Seen(tool.name, passed, call_id=_call_id.get(), reenter=True)
    own = tool.func if tool._instance is None else tool.func.__get__(tool._instance)
    state = context.session.state if context and context.session else None
    return Seen(tool.name, passed, call_id=_call_id.get(), context=state, function=own)


def _forced_answer(_: Call) -> None:
    """Every limit ends here, and the call does not tell which it was."""
    stopped_early(
        "a limit of function_invocation_configuration was reached, so an answer was forced"
    )


_histories = Conversations(
    "history", lambda c: {"id": c.session_id}, only=none_of("InMemoryHistoryProvider")
)
HOOKS = [
    Scope("agent_framework._agents:BaseAgent.run?+", "agent", _agent),
    Scope("agent_framework._workflows._workflow:Workflow._run_core", "workflow", _workflow),
    Scope("agent_framework._workflows._executor:Executor.execute", "step", _executor),
    Watch("agent_framework._tools:FunctionTool.invoke", _invoked),
    Tool("agent_framework._tools:FunctionTool._invoke_function", _tool),
    Watch(
        "agent_framework._tools:_ensure_function_invocation_limit_fallback_response?",
        _forced_answer,
    ),
    _histories.read(f"{_HISTORY}.get_messages+"),
    _histories.write(f"{_HISTORY}.save_messages+", lambda c, held: [*(held or ()), *c.messages]),
    Store(
        "agent_framework._sessions:SessionStore", only=lambda kind: kind.__name__ != "SessionStore"
    ),
    Store("agent_framework._workflows._checkpoint:FileCheckpointStorage"),
    # Tools fill these, and a replay serves those tools, so stores in memory count too.
    Store("agent_framework._harness._file_access:AgentFileStore"),
    Store("agent_framework._harness._todo:TodoStore"),
]


async def _call(target: Any, recorded: Recorded) -> Any:
    if "Workflow" in class_names(target):
        return _text((await target.run(recorded.input)).get_outputs())
    group = recorded.span.attrs.get(Attr.GROUP)
    session = target.create_session(session_id=group) if group else None
    if not recorded.given.get("stream"):
        return (await target.run(recorded.input, session=session)).text
    stream = target.run(recorded.input, session=session, stream=True)
    return (await stream.get_final_response()).text


AGENTS = Agents(_call, ("agent-framework",))
