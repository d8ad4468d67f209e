"""Work out which edges between steps a run took. A recording holds only the steps themselves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unspool.analysis.facts import Facts, names
from unspool.analysis.graphs.builder import Builder
from unspool.analysis.graphs.result import Edge, Node, Visit
from unspool.model.runs import Span

_FINISHED = ("ok", "warning")
_END_NAMES = {"__end__", "end", "END"}
Step = tuple[Span, Node]


class _Lead(NamedTuple):
    """An edge, and the execution of its source that may have led along it."""

    edge: Edge
    source: Span


class StepPaths:
    """Follows sequences of steps along the declared edges, and adds those that are missing."""

    def __init__(self, graph: Builder, facts: Facts, paused: set[str]) -> None:
        self._graph, self._facts, self._paused = graph, facts, paused
        self._into: dict[str, list[Edge]] = defaultdict(list)
        self._ends: dict[str, list[Edge]] = defaultdict(list)
        for edge in graph.edges.values():
            if edge.kind == "next":
                self._into[edge.target].append(edge)
                if graph.nodes[edge.target].kind == "end":
                    self._ends[edge.source].append(edge)
        # For each execution, the nodes that it has led to.
        self._led: dict[Span, set[str]] = defaultdict(set)

    def follow(self, steps: list[Step]) -> None:
        """Count the edges of one sequence of steps, given in start order."""
        done = sorted((s for s in steps if s[0].status in _FINISHED), key=lambda s: -_end(s[0]))
        finished: dict[str, Span] = {}
        latest: dict[str, Span] = {}
        begun: set[Span] = set()
        before: list[Step] = []
        for wave in _waves(steps):
            for span, node in wave:
                while done and done[-1][0] in begun and _end(done[-1][0]) <= span.started:
                    source, source_node = done.pop()
                    finished[source_node.id] = source
                own = latest.get(node.id)
                again = own is not None and not self._is_finished(own)
                if not self._arrive(span, node, finished, again):
                    self._follow_order(span, node, before, alone=len(wave) == 1)
                latest[node.id] = span
                begun.add(span)
            before = wave
        for span, node in steps:
            for edge in self._ends[node.id]:
                if self._went_to_the_end(span, edge):
                    self._pass(edge, edge.target, span, _end(span))

    def _arrive(self, span: Span, node: Node, finished: dict[str, Span], again: bool) -> bool:
        """Take the edges that explain a step, if any do."""
        edges = (edge for edge in self._into[node.id] if edge.source in finished)
        leads = [_Lead(edge, finished[edge.source]) for edge in edges]
        leads = [lead for lead in leads if self._may_lead(lead, span)]
        unused = [lead for lead in leads if node.id not in self._led[lead.source]]
        for lead in unused:
            self._take(lead, span)
        if unused or again or self._start(span, node):
            return True
        if not leads:
            return False
        # One step sent several, or an earlier execution began before its turn and took this edge.
        if len(leads) == 1:
            self._take(leads[0], span)
        return True

    def _follow_order(self, span: Span, node: Node, before: list[Step], *, alone: bool) -> None:
        """With nothing declared, a step follows those that routed to it, or else ran before it."""
        sources = [step for step in before if _routes(step[0]) & {span.name, node.id}]
        if not sources and (alone or len(before) == 1):  # Between wide waves, any pair is a guess.
            others = [step for step in before if step[1] is not node]
            sources = others or before[:1]
        for source, source_node in sources:
            self._take(_Lead(self._graph.edge(source_node.id, node.id, "next"), source), span)

    def _may_lead(self, lead: _Lead, span: Span) -> bool:
        if not lead.edge.conditional:
            return True
        if routes := _routes(lead.source):
            return bool(routes & {span.name, lead.edge.target})
        return self._led[lead.source] <= {lead.edge.target}

    def _went_to_the_end(self, span: Span, edge: Edge) -> bool:
        if not self._is_finished(span):
            return False
        if not edge.conditional:
            return True
        workflow = self._facts.span(self._facts.workflows[span.id])
        cut_short = workflow is not None and workflow.status not in _FINISHED
        went_on = bool(self._led[span]) or bool(_routes(span) - _END_NAMES)
        noted = any(note.kind == "route" for note in span.notes)
        return not went_on and (noted or not cut_short)

    def _is_finished(self, span: Span) -> bool:
        return span.status in _FINISHED and span.id not in self._paused

    def _take(self, lead: _Lead, span: Span) -> None:
        lead.edge.take(span)
        self._led[lead.source].add(lead.edge.target)

    def _start(self, span: Span, node: Node) -> bool:
        for edge in self._into[node.id]:
            if self._graph.nodes[edge.source].kind == "start":
                self._pass(edge, edge.source, span, span.started)
                return True
        return False

    def _pass(self, edge: Edge, terminal: str, span: Span, time: float) -> None:
        edge.count += 1
        edge.visits.append(Visit(time, time, "ok", span=span.id))
        self._graph.nodes[terminal].visit(edge.visits[-1])


def _waves(steps: list[Step]) -> Iterator[list[Step]]:
    """Steps that overlap in time, together."""
    wave: list[Step] = []
    wave_end = 0.0
    for span, node in steps:
        if wave and span.started >= wave_end:
            yield wave
            wave = []
        wave.append((span, node))
        wave_end = max(wave_end, _end(span))
    yield wave


def _end(span: Span) -> float:
    return span.ended or span.started


def _routes(span: Span) -> set[str]:
    notes = (note for note in span.notes if note.kind == "route")
    return {name for note in notes for name in names(note.data.get("to"))}
