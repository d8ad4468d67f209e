"""Call an agent of the Agents SDK as a recorded run did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.hooks.agents import Agents, has_input
from unspool.hooks.recorded import Recorded
from unspool.integrations.openai_agents.graph import declared_graph
from unspool.model.keys import Attr
from unspool.values.restore import restore


async def _run(agent: Any, recorded: Recorded) -> Any:
    from agents import RunConfig, Runner, SQLiteSession

    span, tape = recorded.span, recorded.tape
    workflow = next((each for each in tape.ancestors(span.id) if each.kind == "workflow"), span)
    notes: Iterator[Any] = (
        tape.records.fields(line.data) for line in workflow.notes if line.kind == "state"
    )
    options = {
        "context": restore(dict(next(notes, {})).get("value")),
        "run_config": RunConfig(workflow_name=workflow.name if workflow is span else agent.name),
    }
    within = {id for id in tape.records.spans if workflow in tape.ancestors(id)}
    reads = (line for line in tape.records.reads if line.name == "session" and line.span in within)
    if read := next(reads, None):
        asked = tape.value(read.input)
        options["session"] = SQLiteSession(asked["id"], session_settings={"limit": asked["limit"]})
    if not workflow.attrs.get(Attr.STREAMED):
        return (await Runner.run(agent, recorded.input, **options)).final_output
    result = Runner.run_streamed(agent, recorded.input, **options)
    async for _ in result.stream_events():
        pass
    return result.final_output


def _is_call(recorded: Recorded) -> bool:
    programs_own_trace = recorded.span.kind == "workflow" and Attr.NODE not in recorded.span.attrs
    return has_input(recorded) and not programs_own_trace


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
