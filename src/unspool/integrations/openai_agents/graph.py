"""The declared graph of an Agents SDK agent: its tools, guardrails, MCP servers and handoffs."""

from __future__ import annotations

from typing import Any

Node = tuple[str, str]  # Its kind and its name.
Outline = tuple[str, tuple[tuple[Node, Node, str], ...]]


def outline(agent: Any) -> Outline:
    """Its name and all edges, which is quick to make and to compare. No function is called."""
    edges: list[tuple[Node, Node, str]] = []
    agents, seen = [agent], {id(agent)}
    for each in agents:
        own, others = ("agent", each.name), []
        for guardrail in (*each.input_guardrails, *each.output_guardrails):
            edges.append((own, ("guardrail", guardrail.get_name()), "guardrail"))
        for tool in each.tools:
            edges.append((own, ("tool", tool.name), "tool"))
            if inner := getattr(tool, "_agent_instance", None):
                edges.append((("tool", tool.name), ("agent", inner.name), "tool"))
                others.append(inner)
        for server in each.mcp_servers:
            edges.append((own, ("mcp", server.name), "mcp"))
        for handoff in each.handoffs:
            edges.append((own, ("agent", target_name(handoff)), "handoff"))
            if not hasattr(handoff, "agent_name"):
                others.append(handoff)
            elif reference := getattr(handoff, "_agent_ref", None):
                others.append(reference())
        for other in others:
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                agents.append(other)
    return agent.name, tuple(edges)


def target_name(handoff: Any) -> str:
    """A handoff is an agent, or what `handoff()` has made of one."""
    return handoff.agent_name if hasattr(handoff, "agent_name") else handoff.name  # type: ignore[no-any-return]


def declared_graph(agent: Any) -> dict[str, Any]:
    """The data of a `graph` note."""
    name, edges = outline(agent)
    nodes = dict.fromkeys([("agent", name), *(end for edge in edges for end in edge[:2])])
    return {
        "name": name,
        "nodes": [{"id": _id(node), "name": node[1], "kind": node[0]} for node in nodes],
        "edges": [
            {"source": _id(a), "target": _id(b), "kind": kind, "conditional": kind == "handoff"}
            for a, b, kind in dict.fromkeys(edges)
        ],
    }


def _id(node: Node) -> str:
    return f"{node[0]}:{node[1]}"
