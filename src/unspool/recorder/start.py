"""Start a span. Integrations translate; ids, nesting, masking and storage are the recorder's."""

from __future__ import annotations

import sys
from typing import Any

from unspool.model.interrupts import is_interrupt
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import warn_once
from unspool.recorder.runs import new_id
from unspool.recorder.spans import UNSET, OpenSpan, observers


def start(
    kind: str,
    name: str,
    input: Any = UNSET,
    attrs: dict[str, Any] | None = None,
    *,
    parent: OpenSpan | None = None,
    opens_run: bool = False,
    private: bool = False,
    id: str = "",
) -> OpenSpan | None:
    """Start a span, without making it current. None means that nothing is being recorded.

    Outside a run it opens one of its own, after `init()` or with `opens_run`.
    """
    span = None
    try:
        parent = parent or current()
        if (parent is not None and not parent.run.closed) or (
            parent := process.inherited()
        ) is not None:
            run = parent.run
            if parent.place is not None:
                parent = parent.place(kind)
                if kind == "model":  # Its tools are hooked, so none has to be inferred.
                    attrs = {Attr.FRAMEWORK: parent.attrs.get(Attr.FRAMEWORK), **(attrs or {})}
        elif (opened := process.open_run_for(name, opens_run)) is not None:
            run = opened
        else:
            return None
        private = private or (parent is not None and parent.private)
        span = OpenSpan(run, id or new_id(), kind, name, parent, private)
        span.owns_run = parent is None
        run.hold()
        line = {"type": "start", "time": run.now(), "span": span.id, "kind": kind, "name": name}
        if parent is not None and parent.id:
            line["parent"] = parent.id
        elif outer := _otel_trace_id():
            attrs = {**(attrs or {}), Attr.OTEL_TRACE_ID: outer}
        if input is not UNSET:
            line["input"] = input
            if observers:
                span.input = input
        if attrs:
            line["attrs"] = span.attrs = attrs
        run.emit(line, private)
    except BaseException as error:
        if is_interrupt(error):
            if span is not None:  # The caller never gets it, and so cannot end it.
                span.end(error=error)
            raise
        warn_once("failed while starting a span; the program is unaffected", error)
        return None
    return span


def _otel_trace_id() -> str | None:
    """The id of the OpenTelemetry trace that this code runs in, if the program has one."""
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    trace_id = current_span().get_span_context().trace_id if current_span else 0
    return f"{trace_id:032x}" if trace_id else None
