"""A graph of agents, tools and steps, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field

from unspool.model.runs import Span

_MILDEST_FIRST = [None, "ok", "cancelled", "warning", "paused", "running", "interrupted", "failed"]


@dataclass
class Visit:
    """One time that the run was in a node, or took an edge. Times are Unix seconds.

    `span` is the execution, or the one that the edge, the start or the end belongs to.
    """

    started: float
    ended: float | None
    status: str
    failed: bool = False
    span: str | None = None
    guessed: bool = False


@dataclass
class Node:
    """`spans` are the node's own executions. `parent` is the node that holds it:
    a subgraph's step, an agent that is made of steps, or one of several workflows.

    `status` is the worst of theirs, and None for a node that did not run. `stopped` is the
    error that ended its workflow right after it, such as a recursion limit. `guesses` counts the
    executions that only seem to have failed.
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
    visits: list[Visit] = field(default_factory=list)
    stopped: str | None = None
    guesses: int = 0

    def visit(self, visit: Visit) -> None:
        self.visits.append(visit)
        self.count += 1
        self.failures += visit.failed
        self.guesses += visit.guessed
        self.status = max(self.status, visit.status, key=_MILDEST_FIRST.index)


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
    visits: list[Visit] = field(default_factory=list)

    def take(self, span: Span, *, failed: bool = False) -> None:
        """`span` is what the edge led to."""
        self.visits.append(Visit(span.started, span.ended, span.status, failed, span.id))
        self.count += 1
        self.failures += failed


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
