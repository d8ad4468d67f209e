"""A graph of agents, tools and steps, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Node:
    """`spans` are the node's own executions. `parent` is the node of the enclosing subgraph.

    `status` is the worst of theirs, and None for a node that did not run.
    """

    id: str
    name: str
    kind: str
    parent: str | None = None
    declared: bool = False
    count: int = 0
    failures: int = 0
    status: str | None = None
    spans: list[str] = field(default_factory=list)


@dataclass
class Edge:
    """`count` is how often the run took it; `failures`, how many of those calls failed."""

    source: str
    target: str
    kind: str
    conditional: bool = False
    declared: bool = False
    count: int = 0
    failures: int = 0


@dataclass
class Graph:
    """`run` is None for a graph that is only declared.

    `path` lists node ids in the order in which they started. `span_nodes` gives every span the
    node that it ran in: a model call or a turn belongs to its agent or step.
    """

    name: str
    run: str | None = None
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    span_nodes: dict[str, str] = field(default_factory=dict)
