"""The state that a framework hands to the steps and tools of a run, and what they do to it."""

from __future__ import annotations

from typing import Any

from unspool.model.tags import plain
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.values.encode import Encoder


class _Watched:
    """One for all spans with that state, so that a change is noted once, also in parallel."""

    def __init__(self, state: Any, span: OpenSpan) -> None:
        self.state, self.noted = state, _copy(span, state)


class _Watching:
    own: _Watched | None = None
    shared: _Watched | None = None  # With the spans below.


def watch_state(span: OpenSpan, state: Any) -> None:
    if state is None or span.private:
        return
    with shielded("recording the run context"):
        known = (above.part(_Watching).shared for above in span.upwards())
        watched = next((each for each in known if each and each.state is state), None)
        if watched is None:
            owners = (above for above in span.upwards() if above.kind in ("agent", "workflow"))
            watched = next(owners, span).part(_Watching).shared = _Watched(state, span)
        span.part(_Watching).own = watched


def note_state(span: OpenSpan) -> None:
    if (watched := span.part(_Watching).own) is not None:
        with shielded("recording the run context"):
            before, watched.noted = watched.noted, _copy(span, watched.state)
            if before != watched.noted:
                span.note("state", {"scope": "context", "value": watched.state, "before": before})


def _copy(span: OpenSpan, state: Any) -> Any:
    return plain(Encoder(span.run.composer.masker).encode(state))
