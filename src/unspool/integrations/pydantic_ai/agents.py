"""Call a Pydantic AI agent as a recorded run did."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Agents, Recorded
from unspool.integrations.pydantic_ai.graph import declared_graph


async def _run(agent: Any, recorded: Recorded) -> Any:
    agent.name = agent.name or recorded.span.name  # It would take the name of the variable here.
    if not recorded.streamed:
        return (await agent.run(recorded.input, **recorded.given)).output
    async with agent.run_stream(recorded.input, **recorded.given) as result:
        return await result.get_output()


AGENTS = Agents(
    _run, ("pydantic_ai",), ("AbstractAgent",), declared_graph, ("pydantic_ai:Agent.iter",)
)
