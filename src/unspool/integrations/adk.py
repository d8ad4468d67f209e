"""Google's Agent Development Kit."""

from __future__ import annotations

import sys
from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Conversations,
    Read,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Write,
    class_names,
    current,
    described,
    given,
    handoff,
    note_pause,
)
from unspool.adapter.storage import Own, made_up

# These only run other agents, or end a task.
_OWN_TOOLS = {"AgentTool", "NodeTool", "SetModelResponseTool", "FinishTaskTool"}
_ARTIFACTS = "google.adk.artifacts.base_artifact_service:BaseArtifactService"
_SESSIONS = "google.adk.sessions.base_session_service:BaseSessionService"


def _text(content: Any) -> Any:
    """A message as its text, if it is nothing more."""
    parts = [part for part in getattr(content, "parts", None) or () if not part.thought]
    is_text = parts and all(part.text is not None for part in parts)
    return "".join(part.text for part in parts) if is_text else content


def _answering(seen: Seen) -> Seeing:
    """The output is the last answer among the events."""
    answers: list[Any] = [None]
    is_done = is_waiting = False

    def each(event: Any) -> None:
        nonlocal is_done, is_waiting
        is_waiting = bool(event.long_running_tool_ids or event.actions.requested_tool_confirmations)
        is_done = bool(event.actions.transfer_to_agent or event.is_final_response())
        if not event.partial and getattr(event, "output", None) is not None:
            answers[0] = event.output
        elif event.content and event.is_final_response():
            answers[0] = _text(event.content)

    seen.each = each
    end = yield seen
    end.output = answers[0]
    if is_done and isinstance(end.error, GeneratorExit):  # Callers stop reading there.
        end.error = None
    if is_waiting and end.error is None:
        end.status = "paused"
        if session := seen.attrs.get(Attr.GROUP):
            note_pause(end.span, session)


def _run(c: Call) -> Seeing | None:
    if (here := current()) and here.attrs.get(Attr.REENTERED):
        return None
    options = {name: given(c, name) for name in ("user_id", "session_id", "state_delta")}
    attrs = {Attr.GIVEN: options | {"app_name": c.self.app_name}}
    name, parts = c.self.agent.name, getattr(c.new_message, "parts", None) or ()
    resumes = c.session_id if any(part.function_response for part in parts) else None
    input = _text(c.new_message)
    return _answering(Seen(name, input, attrs=attrs, resumes=resumes, group=c.session_id))


def _agent(c: Call) -> Seeing:
    agent, context = c.self, c.parent_context
    tools = getattr(agent, "tools", ())
    names = (getattr(tool, "name", None) or getattr(tool, "__name__", "") for tool in tools)
    attrs = described(getattr(agent, "instruction", None), filter(None, names))
    attrs[Attr.HANDOFFS] = [other.name for other in agent.sub_agents]
    input, state = _text(context.user_content), context.session.state
    return _answering(Seen(agent.name, input, attrs=attrs, state=state, turns=True))


def _node(c: Call) -> Seeing | None:
    """A node of a graph. An agent or a tool has a span of its own."""
    has_span = class_names(c.self) & {"BaseAgent", "_ToolNode"}
    if has_span or ((here := current()) and here.name == c.self.name):
        return None
    return _answering(Seen(c.self.name, _text(c.node_input), state=c.ctx.session.state))


def _tool(c: Call) -> Seen:
    tool, context = c.self, c.tool_context
    call_id = context.function_call_id
    if tool.name == "transfer_to_agent":
        return handoff(tool.name, context.agent_name, c.args.get("agent_name"), call_id)
    if class_names(tool) & _OWN_TOOLS:
        return Seen(tool.name, c.args, call_id=call_id, reenter=True)
    state = context.session.state
    changeable = {"actions": context.actions, "state": state}
    own = getattr(tool, "func", tool.run_async)
    return Seen(tool.name, c.args, call_id=call_id, context=changeable, state=state, function=own)


def _session(c: Call) -> dict[str, Any]:
    return {name: given(c, name) for name in ("app_name", "user_id", "session_id")}


def _append(c: Call, event: Any) -> Own:
    """The base class adds an event to the session in hand, and stores nothing."""
    if event.long_running_tool_ids:
        calls = [call.id for call in event.get_function_calls()]
        made_up("waiting calls", [event.invocation_id, *calls])
    base = sys.modules[_SESSIONS.partition(":")[0]].BaseSessionService
    return Own(lambda: base.append_event(c.self, c.session, event))


def _append_all(c: Call) -> Own:
    steps = [_append(c, event) for event in c.events]

    async def append() -> list[Any]:
        return [await step.answer() for step in steps]

    return Own(append)


def _stores(kind: type) -> bool:
    return kind.__name__ != "BaseSessionService"


HOOKS = [
    Scope("google.adk.runners:Runner.run_async", "workflow", _run),
    Scope("google.adk.agents.base_agent:BaseAgent.run_async+", "agent", _agent),
    Scope("google.adk.workflow._base_node:BaseNode.run?", "step", _node),
    Tool("google.adk.tools.base_tool:BaseTool.run_async+", _tool),
    Read(f"{_SESSIONS}.create_session+", "new session", _session, writes=True),
    Conversations("session", _session).read(f"{_SESSIONS}.get_session+"),
    Write(f"{_SESSIONS}.append_event+", lambda c: _append(c, c.event), only=_stores),
    Write(f"{_SESSIONS}.append_events?+", _append_all, only=_stores),
    Store(_SESSIONS, but="append_events"),
    Store("google.adk.memory.base_memory_service:BaseMemoryService"),
    Read(f"{_ARTIFACTS}.save_artifact+", "artifact", lambda c: c.filename, writes=True),
    Store(_ARTIFACTS),
]


async def _call(target: Any, recorded: Recorded) -> Any:
    from google.adk.runners import InMemoryRunner
    from google.genai.types import Content, Part

    options, message = recorded.given, recorded.input
    names = {"app_name": options.pop("app_name")}
    names["app" if "App" in class_names(target) else "agent"] = target
    runner = target if "Runner" in class_names(target) else InMemoryRunner(**names)
    runner.auto_create_session = True
    if isinstance(message, str):
        message = Content(role="user", parts=[Part(text=message)])
    events = [event async for event in runner.run_async(new_message=message, **options)]
    return next((_text(event.content) for event in reversed(events) if event.content), None)


AGENTS = Agents(_call, ("google-adk",), is_call=lambda recorded: Attr.GIVEN in recorded.span.attrs)
