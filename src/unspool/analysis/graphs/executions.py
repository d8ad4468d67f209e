"""Which node each span is an execution of. Namesakes in different places are different nodes."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from unspool.analysis.facts import Facts, is_turn, names
from unspool.analysis.graphs.builder import MOST_NESTED, Builder
from unspool.analysis.graphs.declarations import Declarations
from unspool.analysis.graphs.result import Node
from unspool.model.keys import Attr
from unspool.model.runs import Note, Span


class _Place(NamedTuple):
    """What holds inside a span.

    `owner` is the node that is at work, and `holder` the one whose frame takes the steps.
    `workflow` is an undeclared one below that, which gets a frame once it has a step.
    `declared` is by the ids that spans state, and `agents` are those at work, by node id.
    """

    owner: Node | None
    holder: Node | None
    workflow: Span | None
    declared: dict[str, Node]
    agents: dict[str, Span]


def executions(facts: Facts, graph: Builder) -> dict[str, Node]:
    """By span id. A span that only happens inside a node, as a model call does, is left out."""
    own = _Executions(facts, graph).find()
    dropped = graph.drop_needless_frames()
    return {span_id: node for span_id, node in own.items() if node.id not in dropped}


class _Executions:
    def __init__(self, facts: Facts, graph: Builder) -> None:
        self._facts, self._graph = facts, graph
        self._declarations = Declarations(graph)
        self._own: dict[str, Node] = {}
        # By name, each agent that nothing declares, with the names of its tools if they are known.
        self._agents: dict[str, dict[str, set[str] | None]] = defaultdict(dict)

    def find(self) -> dict[str, Node]:
        notes: dict[str, list[Note]] = defaultdict(list)
        everywhere: dict[str, Node] = {}
        for note in self._facts.notes("graph"):
            span = self._facts.span(note.span)
            if span and span.kind in ("workflow", "agent"):
                notes[span.id].append(note)
            else:
                everywhere |= self._declarations.add(note.data, None).nodes
        places = {"": _Place(None, None, None, everywhere, {})}
        for span in self._facts.run.walk():
            place = places[span.parent or ""]
            for note in notes.get(span.id, ()):
                place = self._declare(span, note, place)
            places[span.id] = self._enter(span, place)
        return self._own

    def _declare(self, span: Span, note: Note, place: _Place) -> _Place:
        """An agent that is made of steps is their frame, and stays one node whoever calls it."""
        only = span.children[0] if span.kind == "workflow" and len(span.children) == 1 else span
        agent = only if only.kind == "agent" else None
        holder = None if agent and place.holder and place.holder.kind != "step" else place.holder
        nodes, frame = self._declarations.add(note.data, holder, agent.name if agent else None)
        if frame is None:
            return place._replace(declared=place.declared | nodes)
        self._own[(agent or span).id] = frame
        return place._replace(declared=nodes)

    def _enter(self, span: Span, place: _Place) -> _Place:
        node = self._own.get(span.id) or self._node_of(span, place)
        if node is None:
            return place._replace(workflow=span) if span.kind == "workflow" else place
        self._own[span.id] = node
        if span.kind not in ("workflow", "agent", "step", "tool"):
            return place._replace(owner=node)
        # A graph that runs inside a tool is not the one around it, even with the same ids.
        declared = {} if span.kind == "tool" else place.declared
        agents = place.agents | {node.id: span} if span.kind == "agent" else place.agents
        return _Place(node, node, None, declared, agents)

    def _node_of(self, span: Span, place: _Place) -> Node | None:
        if span.kind == "workflow":
            return None
        if span.kind == "agent":
            return self._frame_of_agent(span, place) or self._agent(span, place)
        if node := place.declared.get(_stated_id(span)):
            return node
        if span.kind == "handoff" or is_turn(span):
            return None
        if span.kind == "step":
            holder = place.holder
            if workflow := place.workflow:
                holder = self._own[workflow.id] = self._member(holder, workflow)
            return self._member(holder, span)
        if place.owner and span.kind in ("model", "custom"):
            return None
        return self._graph.node(span.kind, span.name, wanted_id=_stated_id(span))

    def _member(self, holder: Node | None, span: Span) -> Node:
        same = span.kind, span.name
        around = [node for node in self._graph.upwards(holder) if (node.kind, node.name) == same]
        if len(around) >= MOST_NESTED:
            return around[0]
        return self._graph.member(holder, *same, wanted_id=_stated_id(span))

    def _frame_of_agent(self, span: Span, place: _Place) -> Node | None:
        """Of an agent whose steps were declared with those of the graph around it."""
        steps = (place.declared.get(_stated_id(c)) for c in span.children if c.kind == "step")
        frame = self._graph.nodes.get(step.parent or "") if (step := next(steps, None)) else None
        if frame is None or place.holder is None or frame.parent != place.holder.id:
            return None
        frame.kind, frame.name = "agent", span.name
        return frame

    def _agent(self, span: Span, place: _Place) -> Node:
        """Of its namesakes, the one that it is most like. Tools come and go, so some will do."""
        nodes = self._graph.nodes
        tools = set(names(span.attrs[Attr.TOOLS])) if Attr.TOOLS in span.attrs else None

        def may_be(node_id: str) -> bool:
            return _setup(place.agents.get(node_id, span)) == _setup(span)

        def likeness(node_id: str) -> tuple[bool, int, bool]:
            called = place.owner and (place.owner.id, node_id, "tool") in self._graph.edges
            unlike = len(declared[node_id] ^ tools) if tools is not None else 0
            return bool(called), -unlike, place.declared.get(_stated_id(span)) is nodes[node_id]

        declared, seen = self._declarations.agents[span.name], self._agents[span.name]
        if possible := list(filter(may_be, declared)):
            return nodes[max(possible, key=likeness)]
        for node_id, theirs in seen.items():
            alike = tools is None or theirs is None or theirs == tools or theirs & tools
            if alike and may_be(node_id):
                return nodes[node_id]
        node = self._graph.node("agent", span.name, span.id, _stated_id(span))
        seen[node.id] = tools
        return node


def _setup(agent: Span) -> object:
    return agent.attrs.get(Attr.INSTRUCTIONS), agent.attrs.get(Attr.TOOLS)


def _stated_id(span: Span) -> str:
    stated = span.attrs.get(Attr.NODE) if span.kind != "workflow" else None
    return str(stated or f"{span.kind}:{span.name}")
