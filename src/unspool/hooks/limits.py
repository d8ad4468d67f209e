"""A limit that ends an agent's work without an exception, often with an answer that is forced."""

from __future__ import annotations

from typing import Any

from unspool.model.events import STOPPED_EARLY
from unspool.recorder.current import current
from unspool.recorder.spans import OpenSpan

_HAVE_LIMITS = ("agent", "workflow")


class _Stop:
    reason: str | None = None


def stopped_early(reason: str, span: OpenSpan | None = None) -> None:
    """The innermost agent or workflow will end with a warning that gives this reason."""
    here = span or current()
    above = here.upwards() if here else ()
    if stopped := next((each for each in above if each.kind in _HAVE_LIMITS), None):
        stopped.part(_Stop).reason = reason


def early_stop(span: OpenSpan) -> dict[str, Any] | None:
    """As a span's error."""
    reason = span.part(_Stop).reason if span.kind in _HAVE_LIMITS else None
    return {"type": STOPPED_EARLY, "message": reason} if reason else None
