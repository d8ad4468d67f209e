"""Strands Agents."""

from __future__ import annotations

from typing import Any

from unspool.adapter import (
    Agents,
    Call,
    Held,
    Hooked,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    class_names,
    described,
    given,
    handoff,
    none_of,
    note_pause,
    stopped_early,
)

_FUNCTION_TOOLS = [
    "strands.tools.decorator:DecoratedFunctionTool.stream",
    "strands.tools.tools:PythonAgentTool.stream",
]
# These only run another agent, or give the output its form.
_OWN_TOOLS = {"_AgentAsTool", "_SubagentTool", "StructuredOutputTool"}
_CONTROL = {"InterruptException": "paused"}


def _agent(c: Call) -> Seeing:
    agent = c.self
    attrs = described(agent.system_prompt, agent.tool_names)
    session = getattr(agent._session_manager, "session_id", None)
    state = agent.state._data
    parts = c.prompt if isinstance(c.prompt, list) else ()
    resumes = agent.name if any("interruptResponse" in part for part in parts) else None
    end = yield Seen(
        agent.name, c.prompt, attrs=attrs, resumes=resumes, group=session, state=state, turns=True
    )
    if result := (end.result or {}).get("result"):
        end.output = getattr(result, "structured_output", None) or str(result).rstrip("\n")
        if result.stop_reason == "interrupt":
            end.status = "paused"
            note_pause(end.span, agent.name)
        elif result.stop_reason == "cancelled":
            end.status = "cancelled"
        elif result.stop_reason.startswith(("limit_", "guardrail_")):
            stopped_early(f"its stop reason is {result.stop_reason}", end.span)


def _team(c: Call) -> Seeing:
    end = yield Seen(type(c.self).__name__, c.task)
    if result := (end.result or {}).get("result"):
        end.output = {name: str(node.result).rstrip("\n") for name, node in result.results.items()}
        if result.status.value == "failed":
            end.status = "failed"


def _should_continue(_: Call) -> Seeing:
    goes_on, reason = (yield None).result or (True, "")
    if not goes_on:
        stopped_early(reason)


def _tool(c: Call) -> Seen:
    tool, use, invocation = c.self, c.tool_use, c.invocation_state
    name, input, call_id = tool.tool_name, use.get("input"), use.get("toolUseId")
    agent = invocation.get("agent")
    if str(getattr(tool, "__module__", "")).startswith("strands.multiagent.swarm"):
        return handoff(name, agent.name, input.get("agent_name"), call_id)
    if class_names(tool) & _OWN_TOOLS:
        return Seen(name, input, call_id=call_id, reenter=True)
    state = agent.state._data if agent else None
    changeable = {"state": state, "request": invocation.get("request_state")}
    own = getattr(tool, "_tool_func", tool.stream)
    return Seen(name, input, call_id=call_id, context=changeable, state=state, function=own)


def _swap(c: Call, hooked: Hooked) -> None:
    c.self = hooked.copy_of(c.self, "_tool_func")


HOOKS = [
    Scope("strands.agent.agent:Agent.stream_async", "agent", _agent),
    Scope(
        "strands.agent.agent:Agent.structured_output_async?",
        "agent",
        lambda c: Seen(c.self.name, given(c, "prompt"), turns=True),
    ),
    Scope("strands.multiagent.base:MultiAgentBase.stream_async+", "workflow", _team),
    Watch(
        [
            "strands.multiagent.graph:GraphState.should_continue?",
            "strands.multiagent.swarm:SwarmState.should_continue?",
        ],
        _should_continue,
    ),
    Held(Tool(_FUNCTION_TOOLS, _tool, control=_CONTROL), _swap),
    Tool(
        "strands.types.tools:AgentTool.stream+",
        _tool,
        control={"GeneratorExit": "ok"},  # The executor stops reading at the result.
        only=none_of("DecoratedFunctionTool", "PythonAgentTool"),
    ),
    Store("strands.session.session_repository:SessionRepository"),
    Store("strands.storage.local_file_storage:LocalFileStorage", when="strands.storage:Storage"),
    Store("strands.storage.s3_storage:S3Storage", when="strands.storage:Storage"),
]


def _call(agent: Any, recorded: Recorded) -> Any:
    return agent(recorded.input)


AGENTS = Agents(_call, ("strands",))
