"""The object that a framework hands to every tool of a run, and what the tools do to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unspool.model.tags import plain
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.recorder.values import Encoder


class RunContext:
    """One for all tools of a run, so that a change is noted once, also among parallel tools."""

    def __init__(self) -> None:
        self._context: Any = None
        self._noted: Any = None

    @contextmanager
    def noting_changes(self, span: OpenSpan | None, context: Any) -> Iterator[None]:
        if span is None or context is None or span.private:
            yield
            return
        with shielded("recording the run context"):
            if context is not self._context:
                self._context, self._noted = context, _copy(span, context)
        try:
            yield
        finally:
            with shielded("recording the run context"):
                before, self._noted = self._noted, _copy(span, context)
                if before != self._noted:
                    span.note("state", {"scope": "context", "value": context, "before": before})


def _copy(span: OpenSpan, context: Any) -> Any:
    return plain(Encoder(span.run.composer.masker).encode(context))
