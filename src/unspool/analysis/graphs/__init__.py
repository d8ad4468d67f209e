"""The graph of a run: what was declared, with the path taken, the counts and the failures."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from unspool.analysis.facts import Facts, is_turn, quote
from unspool.analysis.graphs.builder import Builder
from unspool.analysis.graphs.node_ids import NodeIds
from unspool.analysis.graphs.result import Edge, Graph, Node, Visit
from unspool.analysis.graphs.steps import StepPaths
from unspool.model.keys import Attr
from unspool.model.runs import Run, Span

__all__ = ["Edge", "Graph", "Node", "from_declaration", "run_graph"]


def from_declaration(data: dict[str, Any]) -> Graph:
    """The graph that the data of a `graph` note declares."""
    graph = Builder()
    graph.declare(data)
    name = str(data.get("name") or "graph")
    return Graph(name, None, list(graph.nodes.values()), list(graph.edges.values()))


def run_graph(run: Run) -> Graph:
    facts, graph = Facts(run), Builder()
    for note in facts.notes("graph"):
        graph.declare(note.data)
    own: dict[str, Node] = {}
    owners: dict[str, Node] = {}
    ids = NodeIds(declared=set(graph.nodes))
    for span in run.walk():
        above = owners.get(span.parent or "")
        if node := _node_of(graph, span, ids.of(span), above):
            own[span.id] = owners[span.id] = node
            _count(facts, node, span)
        elif above:
            owners[span.id] = above
    _link_calls(facts, graph, own, owners)
    _link_steps(facts, graph, own)
    _link_agents_to_steps(facts, graph, own)
    _mark_stops(facts, own)
    return Graph(
        name=run.name,
        run=run.id,
        nodes=list(graph.nodes.values()),
        edges=list(graph.edges.values()),
        path=[own[span.id].id for span in run.spans if span.id in own],
        span_nodes={span_id: node.id for span_id, node in owners.items()},
    )


def _node_of(graph: Builder, span: Span, node_id: str, above: Node | None) -> Node | None:
    """The node that a span is an execution of; None if it only happens inside one."""
    if node_id in graph.nodes and graph.nodes[node_id].declared and span.kind != "workflow":
        return graph.nodes[node_id]
    if span.kind in ("workflow", "handoff") or is_turn(span):
        return None
    if above and span.kind in ("model", "custom"):
        return None
    return graph.node(node_id, span.name, span.kind)


def _count(facts: Facts, node: Node, span: Span) -> None:
    status = span.status if span.guessed_error is None else "warning"
    failed = status == "failed" or bool(span.attrs.get(Attr.TRIGGERED))
    node.visit(Visit(span.started, span.ended, status, failed))
    node.spans.append(span.id)


def _mark_stops(facts: Facts, own: dict[str, Node]) -> None:
    """A workflow that fails by itself has no node to show it, so its last one does."""
    for workflow in facts.spans("workflow"):
        if workflow.status == "failed" and facts.origin(workflow) is workflow:
            inside = [span for span in workflow.walk() if span.id in own]
            steps = [span for span in inside if span.kind == "step"]
            if last := max(steps or inside, key=lambda span: span.started, default=None):
                own[last.id].stopped = quote(str(workflow.error or "failed"))


def _link_calls(
    facts: Facts, graph: Builder, own: dict[str, Node], owners: dict[str, Node]
) -> None:
    askers = {request.answer.id: request.model.id for request in facts.requests if request.answer}
    agents = {node.name: node for node in graph.nodes.values() if node.kind == "agent"}
    for span in facts.run.spans:
        caller = owners.get(span.parent or "") or owners.get(askers.get(span.id, ""))
        if span.kind == "handoff" and (to := span.attrs.get(Attr.TO)):
            source = agents.get(str(span.attrs.get(Attr.FROM))) or caller
            target = agents.get(str(to)) or graph.node(f"agent:{to}", str(to), "agent")
            if source:
                graph.edge(source.id, target.id, "handoff").take(
                    span, failed=span.status == "failed"
                )
        node = own.get(span.id)
        if node is None or caller is None or caller is node or node.kind == "step":
            continue
        if node.kind == "agent" and (caller.id, node.id, "handoff") in graph.edges:
            continue  # Some traces nest the agent that took over inside the one that handed off.
        failed = span.status == "failed"
        if name := span.attrs.get(Attr.SERVER):
            server = graph.node(f"mcp:{name}", str(name), "mcp")
            server.visit(Visit(span.started, span.ended, "ok"))
            graph.edge(caller.id, server.id, "mcp").take(span)
            caller = server
        kind = "guardrail" if node.kind == "guardrail" else "tool"
        graph.edge(caller.id, node.id, kind).take(span, failed=failed)


def _link_steps(facts: Facts, graph: Builder, own: dict[str, Node]) -> None:
    """Link each sequence of steps. A step that holds steps is a subgraph, with its own sequence."""
    scopes: dict[str, tuple[str, Node | None]] = {}
    for span in facts.run.walk():
        (scope, holder), node = scopes.get(span.parent or "", ("", None)), own.get(span.id)
        if node and node.kind == "step":
            if holder and holder is not node and not node.declared:
                node.parent = node.parent or holder.id
            scopes[span.id] = f"{scope}/{node.id}" if node.declared else span.id, node
        elif span.kind in ("tool", "agent") or (span.kind == "workflow" and holder is None):
            # A thread that is resumed in another call goes on with its sequence.
            outer = scope if span.kind == "agent" and span.parent and not holder else span.id
            scopes[span.id] = str(span.attrs.get(Attr.GROUP) or outer), None
        else:
            scopes[span.id] = scope, holder
    sequences: dict[str, list[tuple[Span, Node]]] = defaultdict(list)
    for span in facts.spans("step"):
        if span.id in own:
            sequences[scopes.get(span.parent or "", ("", None))[0]].append((span, own[span.id]))
    paths = StepPaths(graph, facts)
    for steps in sequences.values():
        paths.follow(steps)


def _link_agents_to_steps(facts: Facts, graph: Builder, own: dict[str, Node]) -> None:
    """An agent that is made of steps leads to where they start."""
    starts = {
        e.target: e.source for e in graph.edges.values() if graph.nodes[e.source].kind == "start"
    }
    for span in facts.spans("agent"):
        steps = (child for child in span.children if child.kind == "step" and child.id in own)
        if span.id in own and (first := next(steps, None)):
            target = own[first.id].id
            graph.edge(own[span.id].id, starts.get(target, target), "next").take(first)
