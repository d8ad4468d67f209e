"""The chain of spans that decided how long a run took."""

from __future__ import annotations

from dataclasses import dataclass

from unspool.model.runs import Run, Span

# Clocks of different processes, and imported times, are rarely finer than this.
_SLACK_S = 0.001


@dataclass
class PathStep:
    span: str
    row: int
    kind: str
    name: str
    duration_s: float


def critical_path(run: Run) -> list[PathStep]:
    """The innermost spans, in order, that each held up the next. Only they decide the total."""
    run_end = run.started + (run.duration_s or 0)
    steps = []
    stack = _chain(run.roots, run_end)
    while stack:
        span = stack.pop()
        if span.children:
            stack += _chain(span.children, run_end)
        else:
            took = round(_end(span, run_end) - span.started, 6)
            steps.append(PathStep(span.id, span.row, span.kind, span.name, took))
    return steps


def _end(span: Span, run_end: float) -> float:
    return max(span.started, run_end if span.ended is None else span.ended)


def _chain(siblings: list[Span], run_end: float) -> list[Span]:
    """Last first: the one that ended last, the last to end before that one began, and so on."""
    chain: list[Span] = []
    for span in sorted(siblings, key=lambda s: (_end(s, run_end), s.started), reverse=True):
        end = _end(span, run_end)
        if not chain or end <= chain[-1].started + min(_SLACK_S, (end - span.started) / 10):
            chain.append(span)
    return chain
