"""The declared graph of a Pydantic AI agent: its tools, MCP servers and delegates."""

from __future__ import annotations

import inspect
from typing import Any


def agent_name(agent: Any) -> str:
    return str(agent.name or "agent")


def function_tools(agent: Any) -> dict[str, Any]:
    """The agent's function tools by name."""
    return {
        name: tool
        for toolset in _toolsets(agent)
        if isinstance(tools := getattr(toolset, "tools", None), dict)
        for name, tool in tools.items()
    }


def declared_graph(agent: Any) -> dict[str, Any]:
    """The data of a `graph` note."""
    nodes: dict[str, dict[str, Any]] = {}
    edges: list[dict[str, Any]] = []

    def add(kind: str, name: str, source: str | None = None) -> str:
        identity = f"{kind}:{name}"
        nodes.setdefault(identity, {"id": identity, "name": name, "kind": kind, "parent": None})
        if source:
            link = "mcp" if kind == "mcp" else "tool"
            edge = {"source": source, "target": identity, "kind": link, "conditional": False}
            edges.append(edge)
        return identity

    agents = [(agent, agent_name(agent))]
    for member, member_name in agents:
        owner = add("agent", member_name)
        for name, tool in function_tools(member).items():
            node = add("tool", name, owner)
            for variable, delegate in _agents_used_by(getattr(tool, "function", None)).items():
                # An unnamed agent takes the name of its variable when it first runs.
                add("agent", delegate.name or variable, node)
                if not any(delegate is known for known, _ in agents):
                    agents.append((delegate, delegate.name or variable))
        for toolset in _toolsets(member):
            if any(cls.__module__ == "pydantic_ai.mcp" for cls in type(toolset).__mro__):
                add("mcp", str(toolset.id or type(toolset).__name__), owner)
    return {"name": agent_name(agent), "nodes": list(nodes.values()), "edges": edges}


def _toolsets(agent: Any) -> list[Any]:
    leaves: list[Any] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    return leaves


def _agents_used_by(function: Any) -> dict[str, Any]:
    from pydantic_ai.agent import AbstractAgent

    try:
        variables = inspect.getclosurevars(inspect.unwrap(function))
    except (TypeError, ValueError):  # No plain function, or a variable that is not yet bound.
        return {}
    used = {**variables.globals, **variables.nonlocals}
    return {name: value for name, value in used.items() if isinstance(value, AbstractAgent)}
