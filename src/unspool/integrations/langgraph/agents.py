"""Invoke a graph or a chain as a recorded run did."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Agents, Attr, Recorded
from unspool.integrations.langgraph.graph import declared_graph


async def _invoke(graph: Any, recorded: Recorded) -> Any:
    options = recorded.given
    if not options and (group := recorded.span.attrs.get(Attr.GROUP)):
        options["config"] = {"configurable": {"thread_id": group, "session_id": group}}
    if not recorded.streamed or not hasattr(graph, "stream_mode"):
        return await graph.ainvoke(recorded.input, **options)
    parts = graph.astream(recorded.input, stream_mode=["messages", "values"], **options)
    return [value async for mode, value in parts if mode == "values"][-1]


AGENTS = Agents(
    _invoke,
    ("langgraph", "langchain"),
    ("StateGraph", "Pregel"),
    declared_graph,
    ("langgraph.pregel:Pregel.stream,astream,invoke,ainvoke",),
)
