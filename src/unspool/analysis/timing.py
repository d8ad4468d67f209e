"""Time spent, with overlap counted once."""

from __future__ import annotations

from collections.abc import Iterable

from unspool.model.runs import Span


def covered(spans: Iterable[Span]) -> float:
    """The seconds during which at least one of these spans ran. Open spans count for nothing."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted((s.started, s.ended) for s in spans if s.ended is not None):
        if end > max(start, reached):
            total, reached = total + end - max(start, reached), end
    return round(total, 6)
