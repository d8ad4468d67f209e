"""Collect nodes and edges, each once. A node is known by a key that says more than its name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from unspool.analysis.graphs.result import Edge, Node

# Deeper recursion goes round the same nodes.
MOST_NESTED = 2


class Builder:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str, str], Edge] = {}
        self.known: dict[Hashable, Node] = {}
        self._namesakes = Counter[str]()

    def node(self, kind: str, name: str, key: Hashable = None, wanted_id: str = "") -> Node:
        """The one with this kind, name and key. An id that is taken gets a number."""
        if (kind, name, key) not in self.known:
            node_id = wanted_id = wanted_id or f"{kind}:{name}"
            while node_id in self.nodes:
                self._namesakes[wanted_id] += 1
                node_id = f"{wanted_id} #{self._namesakes[wanted_id] + 1}"
            self.known[kind, name, key] = self.nodes[node_id] = Node(node_id, name, kind)
        return self.known[kind, name, key]

    def member(
        self, holder: Node | None, kind: str, name: str, key: Hashable = None, wanted_id: str = ""
    ) -> Node:
        """A node inside another's frame."""
        parent = holder.id if holder else None
        node = self.node(kind, name, (parent, key), wanted_id)
        node.parent = parent
        return node

    def edge(self, source: str, target: str, kind: str) -> Edge:
        return self.edges.setdefault((source, target, kind), Edge(source, target, kind))

    def upwards(self, node: Node | None) -> Iterator[Node]:
        """A node and those that hold it, nearest first."""
        while node is not None:
            yield node
            node = self.nodes.get(node.parent or "")

    def drop_needless_frames(self) -> set[str]:
        """A graph that is alone in its place needs no frame to tell it apart. Gives their ids."""
        members: dict[str | None, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            if node.parent or node.kind in ("step", "workflow"):
                members[node.parent].append(node)
        dropped = set()
        for parent, (frame, *others) in list(members.items()):
            holder = self.nodes.get(parent or "")
            is_holder = holder is not None and frame.name in (holder.name, "agent")
            if others or not (frame.kind == "workflow" or (frame.kind == "agent" and is_holder)):
                continue
            if holder and frame.kind == "agent" and frame.name == holder.name:
                holder.kind = "agent"
            dropped.add(frame.id)
        for node in self.nodes.values():
            while node.parent in dropped:
                node.parent = self.nodes[node.parent].parent
        for node_id in dropped:
            del self.nodes[node_id]
        return dropped

    def move_beside_callers(self) -> None:
        """Put a tool into a frame if all that use it are there."""
        callers: dict[str, list[Node]] = defaultdict(list)
        for edge in self.edges.values():
            if edge.kind != "next":
                callers[edge.target].append(self.nodes[edge.source])
        holders = {node.parent for node in self.nodes.values()}
        for node in self.nodes.values():
            places = {caller.parent for caller in callers[node.id]}
            if len(places) == 1 and node.parent is None and node.id not in holders:
                node.parent = places.pop()
