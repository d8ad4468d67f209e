"""Add what `graph` notes declare. Their ids hold only within one note, so a graph is known by
its name, its shape and the node that runs it, and an agent by its name and what it was given.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from unspool.analysis.facts import records
from unspool.analysis.graphs.builder import MOST_NESTED, Builder
from unspool.analysis.graphs.result import Node

_OF_A_GRAPH = ("step", "start", "end")


class Declared(NamedTuple):
    """`nodes` are by the note's own ids. `frame` holds the steps, if there are any."""

    nodes: dict[str, Node]
    frame: Node | None


class _Item(NamedTuple):
    id: str
    name: str
    kind: str
    parent: str | None


class _Note:
    def __init__(self, data: dict[str, Any]) -> None:
        self.name = str(data.get("name") or "graph")
        self.items: dict[str, _Item] = {}
        for given in records(data.get("nodes")):
            id, parent = str(given.get("id") or given.get("name")), given.get("parent")
            name, kind = str(given.get("name") or id), str(given.get("kind") or "step")
            self.items[id] = _Item(id, name, kind, str(parent) if parent else None)
        self.edges: list[tuple[str, str, str, bool]] = []
        self.leads_to: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for given in records(data.get("edges")):
            source, target = str(given.get("source")), str(given.get("target"))
            if source in self.items and target in self.items:
                kind = str(given.get("kind") or "next")
                self.edges.append((source, target, kind, bool(given.get("conditional"))))
                self.leads_to[source].add((kind, self.items[target].name))

    def outline(self, item: _Item) -> Hashable:
        return item.kind, item.name, frozenset(self.leads_to[item.id])


class Declarations:
    def __init__(self, graph: Builder) -> None:
        self._graph = graph
        # By holder and shape, then by name. A subgraph has no name until it runs.
        self._frames: dict[Hashable, dict[str | None, Node]] = defaultdict(dict)
        self._shapes: dict[str, Hashable] = {}
        # By name, each agent with the names of its tools.
        self.agents: dict[str, dict[str, set[str]]] = defaultdict(dict)

    def add(self, data: dict[str, Any], holder: Node | None, agent: str | None = None) -> Declared:
        """`agent` names the agent that is made of these steps."""
        note = _Note(data)
        nodes = self._add_others(note)
        frame = self._add_steps(note, nodes, holder, agent)
        for node in nodes.values():
            node.declared = True
        for source, target, kind, conditional in note.edges:
            edge = self._graph.edge(nodes[source].id, nodes[target].id, kind)
            edge.declared, edge.conditional = True, conditional
        return Declared(nodes, frame)

    def _add_others(self, note: _Note) -> dict[str, Node]:
        nodes, alike = {}, Counter[Hashable]()
        for item in note.items.values():
            if item.kind == "agent":
                alike[outline := note.outline(item)] += 1
                key = outline, alike[outline]
                node = nodes[item.id] = self._graph.node(item.kind, item.name, key, item.id)
                tools = {name for kind, name in note.leads_to[item.id] if kind == "tool"}
                self.agents[item.name][node.id] = tools
            elif item.kind not in _OF_A_GRAPH:
                nodes[item.id] = self._graph.node(item.kind, item.name, wanted_id=item.id)
        return nodes

    def _add_steps(
        self, note: _Note, nodes: dict[str, Node], holder: Node | None, agent: str | None
    ) -> Node | None:
        members: dict[str | None, list[_Item]] = defaultdict(list)
        for item in note.items.values():
            if item.kind in _OF_A_GRAPH:
                members[item.parent if item.parent in note.items else None].append(item)
        outermost = None
        waiting = [parent for parent in members if parent is None or parent in nodes]
        while members:
            # What nothing leads down to has parents that form a cycle.
            parent = waiting.pop(0) if waiting else next(iter(members))
            if not (items := members.pop(parent, None)):
                continue
            shape = frozenset(map(note.outline, items))
            if parent in nodes:
                frame = self._frame(nodes[parent], shape, None, None)
            else:
                frame = outermost = self._frame(holder, shape, note.name, agent)
            for item in items:
                nodes[item.id] = self._graph.member(frame, item.kind, item.name, wanted_id=item.id)
                waiting += [item.id] if item.id in members else []
        return outermost

    def _frame(
        self, holder: Node | None, shape: Hashable, name: str | None, agent: str | None
    ) -> Node:
        around = [
            node for node in self._graph.upwards(holder) if self._shapes.get(node.id) == shape
        ]
        if len(around) >= MOST_NESTED:
            return around[0]
        named = self._frames[holder and holder.id, shape]
        if name is None and named:
            return next(iter(named.values()))
        if name not in named:
            kind, label = ("agent", agent) if agent else ("workflow", name or "subgraph")
            frame = named.pop(None, None) or self._graph.member(holder, kind, label, (shape, name))
            frame.kind, frame.name, frame.declared = kind, label, True
            named[name], self._shapes[frame.id] = frame, shape
        return named[name]
