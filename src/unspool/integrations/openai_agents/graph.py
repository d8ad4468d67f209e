"""The declared graph of an Agents SDK agent: its tools, guardrails, MCP servers and handoffs."""

from __future__ import annotations

from typing import Any


def declared_graph(agent: Any) -> dict[str, Any]:
    """The data of a `graph` note. It calls none of the program's functions."""
    nodes: dict[str, dict[str, Any]] = {}
    edges: dict[tuple[str, str, str], dict[str, Any]] = {}
    agents, seen = [agent], {id(agent)}

    def node(kind: str, name: str, other: Any = None) -> str:
        nodes.setdefault(f"{kind}:{name}", {"id": f"{kind}:{name}", "name": name, "kind": kind})
        if other is not None and id(other) not in seen:
            seen.add(id(other))
            agents.append(other)
        return f"{kind}:{name}"

    def link(source: str, target: str, kind: str) -> str:
        edge = {"source": source, "target": target, "kind": kind, "conditional": kind == "handoff"}
        edges[source, target, kind] = edge
        return target

    for each in agents:
        own = node("agent", each.name)
        for guardrail in (*each.input_guardrails, *each.output_guardrails):
            link(own, node("guardrail", guardrail.get_name()), "guardrail")
        for tool in each.tools:
            tool_id = link(own, node("tool", tool.name), "tool")
            if inner := getattr(tool, "_agent_instance", None):
                link(tool_id, node("agent", inner.name, inner), "tool")
        for server in each.mcp_servers:
            link(own, node("mcp", server.name), "mcp")
        for handoff in each.handoffs:
            if hasattr(handoff, "agent_name"):
                reference = getattr(handoff, "_agent_ref", None)
                target = node("agent", handoff.agent_name, reference and reference())
            else:
                target = node("agent", handoff.name, handoff)
            link(own, target, "handoff")
    return {"name": agent.name, "nodes": list(nodes.values()), "edges": list(edges.values())}
