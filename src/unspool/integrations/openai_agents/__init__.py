"""The OpenAI Agents SDK, whether its own tracing is on or off."""

from __future__ import annotations

from unspool.adapter.spans import turn_on

__all__ = ["TraceProcessor"]


class TraceProcessor:
    """Give this to `set_trace_processors` to record each trace as a run, in place of the upload.

    Making one turns recording on. Processors are told too little, so its methods have no work.
    """

    in_use = False

    def __init__(self) -> None:
        TraceProcessor.in_use = True
        turn_on()

    def _nothing(self, *arguments: object) -> None:
        return None

    on_trace_start = on_trace_end = on_span_start = on_span_end = shutdown = force_flush = _nothing
