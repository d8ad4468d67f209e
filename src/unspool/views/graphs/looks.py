"""What a node or an edge says and how it is coloured, the same in every format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unspool.analysis.graphs import Edge, Graph, Node
from unspool.model.text import one_line
from unspool.model.wording import failures

INK, FAINT, FAILED = "#24292f", "#9aa1ab", "#c4262e"
_NAME_LENGTH = 60


class Colours(NamedTuple):
    fill: str
    border: str
    text: str = INK


# Red and amber mean a status and nothing else.
COLOURS = {
    "agent": Colours("#dfe9ff", "#1547bc"),
    "tool": Colours("#dff3f3", "#2c7a7e"),
    "mcp": Colours("#efe3fc", "#7a3fc4"),
    "other": Colours("#f1f3f5", "#57606a"),
    "unused": Colours("#ffffff", "#c3c9d1", "#7d858f"),
    "failed": Colours("#ffe3e3", FAILED),
    "warning": Colours("#fff3d1", "#946200"),
}


def look_of(graph: Graph, node: Node) -> str:
    """A key of `COLOURS`."""
    if graph.run and not node.count:
        return "unused"
    if node.failures or node.stopped or node.status == "interrupted":
        return "failed"
    if node.guesses or node.status in ("warning", "paused", "cancelled"):
        return "warning"
    return node.kind if node.kind in COLOURS else "other"


def node_label(node: Node) -> list[str]:
    """The name, then the kind and what happened. Nothing depends on colour alone."""
    name = one_line(node.name, _NAME_LENGTH)
    if node.kind in ("start", "end"):
        return [node.kind]
    kind = "MCP server" if node.kind == "mcp" else one_line(node.kind, 20)
    details = [f"{kind} ×{node.count:,}" if node.count > 1 else kind]
    if node.failures or node.guesses:
        told = failures(node.failures + node.guesses, node.guesses)
        details.append(told.removeprefix("1 ") if node.count == 1 else told)
    elif node.status not in (None, "ok"):
        details.append(str(node.status))
    stop = [f"stopped here: {one_line(node.stopped, _NAME_LENGTH)}"] if node.stopped else []
    return [name, ", ".join(details), *stop]


def edge_label(edge: Edge) -> str:
    words = [
        "handoff" if edge.kind == "handoff" else "",
        f"×{edge.count:,}" if edge.count > 1 else "",
    ]
    return " ".join(filter(None, words))


def edge_colour(graph: Graph, edge: Edge) -> str:
    return FAILED if edge.failures else FAINT if graph.run and not edge.count else INK


def is_dashed(graph: Graph, edge: Edge) -> bool:
    """In a run, what was not taken; in a program, what may not be."""
    return not edge.count if graph.run else edge.conditional


def drawn_edges(graph: Graph) -> list[Edge]:
    """The graph's edges, and one from each subgraph's node to the start of what it holds."""
    starts = (node for node in graph.nodes if node.kind == "start")
    return graph.edges + [Edge(n.parent, n.id, "next", count=n.count) for n in starts if n.parent]


def nested(graph: Graph) -> Iterator[tuple[str, Node]]:
    """Each node as (`node`, it); one that holds others also opens and closes a box around them."""
    members: dict[str | None, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        members[node.parent].append(node)
    seen: set[str] = set()
    # Nodes whose parents form a cycle are reached from no root, so every node is a candidate.
    stack = [("node", node) for node in reversed([*members[None], *graph.nodes])]
    while stack:
        action, node = stack.pop()
        if action == "close":
            yield action, node
        elif node.id not in seen:
            seen.add(node.id)
            if members.get(node.id):
                yield "open", node
                stack += [("close", node), *(("node", n) for n in reversed(members[node.id]))]
            yield "node", node
