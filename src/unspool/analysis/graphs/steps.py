"""Work out which edges between steps a run took. A recording holds only the steps themselves."""

from __future__ import annotations

from collections import defaultdict

from unspool.analysis.facts import names
from unspool.analysis.graphs.builder import Builder
from unspool.analysis.graphs.result import Edge, Node
from unspool.model.runs import Span

_FINISHED = ("ok", "warning")


class StepPaths:
    """Follows sequences of steps along the declared edges, and adds those that are missing."""

    def __init__(self, graph: Builder) -> None:
        self._graph = graph
        self._into: dict[str, list[Edge]] = defaultdict(list)
        self._ends: dict[str, list[Edge]] = defaultdict(list)
        for edge in graph.edges.values():
            if edge.kind == "next":
                self._into[edge.target].append(edge)
                if graph.nodes[edge.target].kind == "end":
                    self._ends[edge.source].append(edge)

    def follow(self, steps: list[tuple[Span, Node]]) -> None:
        """Count the edges of one sequence of steps, given in start order."""
        latest: dict[str, Span] = {}
        continued: set[str] = set()
        wave: list[tuple[Span, Node]] = []
        before: list[tuple[Span, Node]] = []
        wave_end = 0.0
        for span, node in steps:
            if span.started >= wave_end:
                before, wave, wave_end = wave, [], 0.0
            wave.append((span, node))
            wave_end = max(wave_end, span.ended or span.started)
            own = latest.get(node.id)
            edges = [e for e in self._into[node.id] if self._leads(e, span, own, latest, continued)]
            for edge in edges:
                edge.count += 1
                continued.add(latest[edge.source].id)
            again = own is not None and (own.status not in _FINISHED or _was_paused(own))
            if not edges and not again and not self._start(node) and before:
                # Between two wide waves, every pair would be a guess.
                for earlier, source in before if len(wave) == 1 else before[:1]:
                    self._graph.take(source.id, node.id, "next")
                    continued.add(earlier.id)
            latest[node.id] = span
        for span, node in steps:
            for edge in self._ends[node.id]:
                went_on = edge.conditional and span.id in continued
                if span.status in _FINISHED and not went_on and not _was_paused(span):
                    edge.count += 1
                    self._visit(edge.target)

    def _leads(
        self, edge: Edge, span: Span, own: Span | None, latest: dict[str, Span], continued: set[str]
    ) -> bool:
        source = latest.get(edge.source)
        if source is None or source.status not in _FINISHED:
            return False
        if own is not None and own is not source and own.started > source.started:
            return False  # That execution of the source has led here already.
        if not edge.conditional:
            return True
        routes = [note.data.get("to") for note in source.notes if note.kind == "route"]
        if not routes:
            return source.id not in continued
        chosen = {name for route in routes for name in names(route)}
        return bool(chosen & {span.name, edge.target})

    def _start(self, node: Node) -> bool:
        for edge in self._into[node.id]:
            if self._graph.nodes[edge.source].kind == "start":
                edge.count += 1
                self._visit(edge.source)
                return True
        return False

    def _visit(self, node_id: str) -> None:
        node = self._graph.nodes[node_id]
        node.count += 1
        node.status = "ok"


def _was_paused(span: Span) -> bool:
    return any(note.kind == "pause" for inner in (span, *span.children) for note in inner.notes)
