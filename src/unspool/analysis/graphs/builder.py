"""Collect nodes and edges, each once."""

from __future__ import annotations

from typing import Any

from unspool.analysis.facts import records
from unspool.analysis.graphs.result import Edge, Node


class Builder:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str, str], Edge] = {}

    def node(self, node_id: str, name: str, kind: str) -> Node:
        return self.nodes.setdefault(node_id, Node(node_id, name, kind))

    def edge(self, source: str, target: str, kind: str) -> Edge:
        return self.edges.setdefault((source, target, kind), Edge(source, target, kind))

    def declare(self, data: dict[str, Any]) -> None:
        """Add the data of a `graph` note."""
        for item in records(data.get("nodes")):
            node_id = str(item.get("id") or item.get("name"))
            node = self.node(
                node_id, str(item.get("name") or node_id), str(item.get("kind") or "step")
            )
            node.declared = True
            node.parent = str(item["parent"]) if item.get("parent") else node.parent
        for item in records(data.get("edges")):
            source, target = str(item.get("source")), str(item.get("target"))
            if source in self.nodes and target in self.nodes:
                edge = self.edge(source, target, str(item.get("kind") or "next"))
                edge.declared, edge.conditional = True, bool(item.get("conditional"))
        for node in self.nodes.values():
            if node.parent not in self.nodes:
                node.parent = None
