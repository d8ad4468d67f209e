"""The declared graph of an Agents SDK agent: its tools, guardrails, MCP servers and handoffs."""

from __future__ import annotations

from typing import Any

Node = tuple[str, str, int]  # Its kind, its name, and its number among those of that name.
Outline = tuple[str, tuple[tuple[Node, Node, str], ...]]


def outline(agent: Any) -> Outline:
    """Its name and all edges, which is quick to make and to compare. No function is called."""
    edges: list[tuple[Node, Node, str]] = []
    agents: list[Any] = []
    nodes: dict[int, Node] = {}
    namesakes: dict[str, int] = {}

    def node_of(each: Any) -> Node:
        if id(each) not in nodes:
            namesakes[each.name] = namesakes.get(each.name, 0) + 1
            nodes[id(each)] = "agent", each.name, namesakes[each.name]
            agents.append(each)
        return nodes[id(each)]

    node_of(agent)
    for each in agents:
        own = node_of(each)
        for guardrail in (*each.input_guardrails, *each.output_guardrails):
            edges.append((own, ("guardrail", guardrail.get_name(), 1), "guardrail"))
        for tool in each.tools:
            edges.append((own, ("tool", tool.name, 1), "tool"))
            if inner := getattr(tool, "_agent_instance", None):
                edges.append((("tool", tool.name, 1), node_of(inner), "tool"))
        for server in each.mcp_servers:
            edges.append((own, ("mcp", server.name, 1), "mcp"))
        for handoff in each.handoffs:
            other = _target(handoff)
            target = ("agent", target_name(handoff), 1) if other is None else node_of(other)
            edges.append((own, target, "handoff"))
    return agent.name, tuple(edges)


def _target(handoff: Any) -> Any:
    if not hasattr(handoff, "agent_name"):
        return handoff
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else None


def target_name(handoff: Any) -> str:
    """A handoff is an agent, or what `handoff()` has made of one."""
    return handoff.agent_name if hasattr(handoff, "agent_name") else handoff.name  # type: ignore[no-any-return]


def declared_graph(agent: Any) -> dict[str, Any]:
    """The data of a `graph` note."""
    name, edges = outline(agent)
    nodes = dict.fromkeys([("agent", name, 1), *(end for edge in edges for end in edge[:2])])
    return {
        "name": name,
        "nodes": [{"id": _id(node), "name": node[1], "kind": node[0]} for node in nodes],
        "edges": [
            {"source": _id(a), "target": _id(b), "kind": kind, "conditional": kind == "handoff"}
            for a, b, kind in dict.fromkeys(edges)
        ],
    }


def _id(node: Node) -> str:
    kind, name, number = node
    return f"{kind}:{name}" if number == 1 else f"{kind}:{name} #{number}"
