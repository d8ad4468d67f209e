"""The graph of a run: what was declared, with the path taken, the counts and the failures."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from unspool.analysis.facts import Facts, quote
from unspool.analysis.graphs.builder import Builder
from unspool.analysis.graphs.declarations import Declarations
from unspool.analysis.graphs.executions import executions
from unspool.analysis.graphs.result import Edge, Graph, Node, Visit
from unspool.analysis.graphs.sequences import left_paused, sequences
from unspool.analysis.graphs.steps import StepPaths
from unspool.model.keys import Attr
from unspool.model.runs import Run, Span

__all__ = ["Edge", "Graph", "Node", "from_declaration", "run_graph"]


def from_declaration(data: dict[str, Any]) -> Graph:
    """The graph that the data of a `graph` note declares."""
    graph = Builder()
    Declarations(graph).add(data, None)
    graph.drop_needless_frames()
    graph.move_beside_callers()
    name = str(data.get("name") or "graph")
    return Graph(name, None, list(graph.nodes.values()), list(graph.edges.values()))


def run_graph(run: Run) -> Graph:
    facts, graph = Facts(run), Builder()
    own = executions(facts, graph)
    owners: dict[str, Node] = {}
    for span in run.walk():
        if span.id in own:
            _count(own[span.id], span)
        if node := own.get(span.id) or owners.get(span.parent or ""):
            owners[span.id] = node
    _link_handoffs(facts, graph, own, owners)
    _link_calls(facts, graph, own, owners)
    paused = left_paused(facts)
    paths = StepPaths(graph, facts, paused)
    for steps in sequences(facts, own, paused):
        paths.follow(steps)
    graph.move_beside_callers()
    _mark_stops(facts, own)
    return Graph(
        name=run.name,
        run=run.id,
        nodes=list(graph.nodes.values()),
        edges=list(graph.edges.values()),
        path=[own[span.id].id for span in run.spans if span.id in own],
        span_nodes={span_id: node.id for span_id, node in owners.items()},
    )


def _count(node: Node, span: Span) -> None:
    failed = span.status == "failed" or bool(span.attrs.get(Attr.TRIGGERED))
    guessed = span.guessed_error is not None
    node.visit(Visit(span.started, span.ended, span.status, failed, span.id, guessed))
    node.spans.append(span.id)


def _mark_stops(facts: Facts, own: dict[str, Node]) -> None:
    """A workflow that fails by itself has no node to show it, so its last one does."""
    for workflow in facts.spans("workflow"):
        if workflow.status == "failed" and facts.origin(workflow) is workflow:
            inside = [span for span in workflow.walk() if span.id in own]
            steps = [span for span in inside if span.kind == "step"]
            # The steps of a subgraph have ended with the step that holds them.
            steps = [span for span in steps if span.depth <= steps[0].depth]
            if last := max(steps or inside, key=lambda span: span.started, default=None):
                own[last.id].stopped = quote(str(workflow.error or "failed"))


def _link_handoffs(
    facts: Facts, graph: Builder, own: dict[str, Node], owners: dict[str, Node]
) -> None:
    """A handoff names its agents, so they are the nearest in time that have those names."""
    agents: dict[str, list[Span]] = defaultdict(list)
    for span in facts.spans("agent"):
        agents[span.name] += [span] if span.id in own else []
    named = {node.name: node for node in reversed(graph.nodes.values()) if node.kind == "agent"}
    declared = {
        (edge.source, graph.nodes[edge.target].name): graph.nodes[edge.target]
        for edge in graph.edges.values()
        if edge.kind == "handoff"
    }

    def nearest(name: str, time: float, *, later: bool) -> Node | None:
        at = bisect_left(agents[name], time, key=lambda span: span.started) - (not later)
        return own[agents[name][at].id] if 0 <= at < len(agents[name]) else named.get(name)

    for span in facts.spans("handoff"):
        if not span.attrs.get(Attr.TO):
            continue
        giver, taker = str(span.attrs.get(Attr.FROM)), str(span.attrs[Attr.TO])
        source = owners.get(span.parent or "")
        if source is None or source.name != giver:
            source = nearest(giver, span.started, later=False) or source
        target = declared.get((source.id, taker)) if source else None
        target = target or nearest(taker, span.started, later=True) or graph.node("agent", taker)
        if source:
            graph.edge(source.id, target.id, "handoff").take(span, failed=span.status == "failed")


def _link_calls(
    facts: Facts, graph: Builder, own: dict[str, Node], owners: dict[str, Node]
) -> None:
    askers = {id: request.model.id for id, request in facts.request_of.items()}
    for span in facts.run.spans:
        caller = owners.get(span.parent or "") or owners.get(askers.get(span.id, ""))
        node = own.get(span.id)
        if node is None or caller is None or caller is node:
            continue
        if span.kind == "step" or node.parent == caller.id:
            continue  # The frame around it says who runs it.
        if node.kind == "agent" and (caller.id, node.id, "handoff") in graph.edges:
            continue  # Some traces nest the agent that took over inside the one that handed off.
        failed = span.status == "failed"
        if name := span.attrs.get(Attr.SERVER):
            server = graph.node("mcp", str(name))
            server.visit(Visit(span.started, span.ended, "ok", span=span.id))
            graph.edge(caller.id, server.id, "mcp").take(span)
            caller = server
        kind = "guardrail" if node.kind == "guardrail" else "tool"
        graph.edge(caller.id, node.id, kind).take(span, failed=failed)
