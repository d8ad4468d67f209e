"""Call an agent of the Agents SDK as a recorded run did."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Agents, Attr, Recorded
from unspool.integrations.openai_agents.graph import declared_graph


async def _run(agent: Any, recorded: Recorded) -> Any:
    from agents import RunConfig, Runner, SQLiteSession

    workflow = recorded.nearest("workflow")
    name = workflow.span.name if workflow.span is recorded.span else agent.name
    options = {"context": workflow.state, "run_config": RunConfig(workflow_name=name)}
    if asked := workflow.first_read("session"):
        options["session"] = SQLiteSession(asked["id"], session_settings={"limit": asked["limit"]})
    if not workflow.span.attrs.get(Attr.STREAMED):
        return (await Runner.run(agent, recorded.input, **options)).final_output
    result = Runner.run_streamed(agent, recorded.input, **options)
    async for _ in result.stream_events():
        pass
    return result.final_output


def _is_call(recorded: Recorded) -> bool:
    programs_own_trace = recorded.span.kind == "workflow" and Attr.NODE not in recorded.span.attrs
    return recorded.has_input and not programs_own_trace


def _scope(recorded: Recorded) -> str:
    """A call inside the program's own `trace()` shares that with the agents it hands over to."""
    span = recorded.span
    return span.parent if span.kind == "agent" and span.parent else span.id


AGENTS = Agents(
    _run,
    ("openai-agents",),
    ("Agent",),
    declared_graph,
    ("agents:Runner.run,run_sync,run_streamed",),
    _is_call,
    _scope,
)
