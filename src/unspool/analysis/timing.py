"""Time spent, with overlap counted once."""

from __future__ import annotations

from collections.abc import Iterable

from unspool.model.runs import Run, Span


def covered(spans: Iterable[Span]) -> float:
    """The seconds during which at least one of these spans ran. Open spans count for nothing."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted((s.started, s.ended) for s in spans if s.ended is not None):
        if end > max(start, reached):
            total, reached = total + end - max(start, reached), end
    return round(total, 6)


def cut_off_at(run: Run, span: Span) -> float | None:
    """For a span that never ended, the last moment at which its run is known to have lived."""
    if span.ended is not None or run.duration_s is None or not span.timed:
        return None
    return max(span.started, run.started + run.duration_s)
