"""OpenTelemetry's spans as ours, through a processor on each `TracerProvider`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk import trace as sdk

from unspool.calls.arguments import Call
from unspool.dialects import TelemetryEvent, TelemetrySpan, interpret
from unspool.hooks.activate import activate
from unspool.hooks.engine import records_scope
from unspool.hooks.hook import Setup
from unspool.hooks.kinds import Watch
from unspool.hooks.seen import Seeing
from unspool.model.foreign import ForeignSpan
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import activate as make_current
from unspool.recorder.current import add_locator, current
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start

MAX_OPEN_SPANS = 100_000
_ABOUT_MODELS = re.compile(
    r"openinference|traceloop|gen_?ai|strands|vertex|llm|agent", re.IGNORECASE
)
_open: dict[tuple[int, int], OpenSpan] = {}


class SpanProcessor(sdk.SpanProcessor):
    """Add it to a `TracerProvider`. Outside a run, each trace becomes a run of its own."""

    def __init__(self) -> None:
        if not process.settings().disable:
            activate()
            process.State.agents_open_runs = True
        add_locator(_current_span)

    def on_start(self, span: Any, parent_context: Any = None) -> None:
        with shielded("recording an OpenTelemetry span"):
            _start(span, asked=True)

    def on_end(self, span: Any) -> None:
        with shielded("recording an OpenTelemetry span"):
            if opened := _open.pop(_key(span.context), None):
                try:
                    _end(opened, _interpreted(span))
                finally:
                    opened.end()


class _Unasked(SpanProcessor):
    """Put on every provider of a recorded program. It takes only spans of models and agents."""

    def __init__(self) -> None:
        add_locator(_current_span)

    def on_start(self, span: Any, parent_context: Any = None) -> None:
        with shielded("recording an OpenTelemetry span"):
            _start(span, asked=False)


def _attach(provider: Any) -> None:
    if isinstance(provider, sdk.TracerProvider):
        provider.add_span_processor(_Unasked())


def _new_provider(c: Call) -> Seeing:
    if (yield None).error is None:
        _attach(c.self)


def _key(context: Any) -> tuple[int, int]:
    return context.trace_id, context.span_id


def _current_span() -> OpenSpan | None:
    return _open.get(_key(trace.get_current_span().get_span_context())) if _open else None


def _start(span: Any, *, asked: bool) -> None:
    scope = str(getattr(span.instrumentation_scope, "name", "")).lower()
    if _key(span.context) in _open or records_scope(scope):
        return
    read = _interpreted(span)
    if read.kind == "custom" and span.name == "chat" and _ABOUT_MODELS.search(scope):
        read.kind = "model"  # Strands says so only after the span has started.
    if not asked and read.kind == "custom" and not _ABOUT_MODELS.search(scope):
        return
    parent, here = _open.get(_key(span.parent)) if span.parent else None, current()
    is_in_call = here and here.kind == "model" and here.attrs.get(Attr.FRAMEWORK) != "otel"
    if read.kind == "model" and (is_in_call or (parent and parent.kind == "model")):
        return  # The provider's SDK tells of a call that already has its row.
    # One of our own spans may have been opened in between.
    if parent and here and here.attrs.get(Attr.FRAMEWORK) != "otel" and parent in here.upwards():
        parent = here
    attrs = {Attr.FRAMEWORK: "otel", Attr.OTEL_TRACE_ID: f"{span.context.trace_id:032x}"}
    given = UNSET if read.input is None or read.kind == "model" else read.input
    opened = start(read.kind, read.name, given, attrs, parent=parent, opens_run=asked)
    if opened is None:
        return
    _open[_key(span.context)] = opened
    if len(_open) > MAX_OPEN_SPANS:
        _open.pop(next(iter(_open))).end(status="cancelled")
    if read.kind == "model":  # Its HTTP request belongs to it, though it may never be made current.
        make_current(opened)


def _interpreted(span: Any) -> ForeignSpan:
    return interpret(
        TelemetrySpan(
            trace="",
            id="",
            parent="" if span.parent else None,
            name=span.name,
            started=0.0,
            ended=0.0,
            attributes=_plain(span.attributes),
            events=[TelemetryEvent(e.name, 0.0, _plain(e.attributes)) for e in span.events],
            failed=span.status.status_code is trace.StatusCode.ERROR,
            message=span.status.description,
            dropped_attributes=span.dropped_attributes,
        )
    )


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, Mapping):
        return {key: item and _plain(item) for key, item in (value or {}).items()}
    return [item and _plain(item) for item in value] if isinstance(value, tuple | list) else value


def _end(opened: OpenSpan, read: ForeignSpan) -> None:
    """Most instrumentation sets its attributes last, so even the kind may be new here."""
    if opened.function is not None:  # A marked tool has taken the span over, and ended it.
        return
    on_the_wire = bool(opened.attempts)
    changes: dict[str, Any] = {"name": read.name} if read.name != opened.name else {}
    if read.kind != opened.kind:
        changes["kind"] = read.kind
    if read.input is not None and not on_the_wire:
        changes["input"] = read.input
    if changes:
        opened.write("update", **changes)
    for note in read.notes:
        opened.note(note.kind, note.data)
    output = UNSET if read.output is None or on_the_wire else read.output
    opened.end(output, read.error, read.status, read.attrs)


HOOKS = [
    Watch("opentelemetry.sdk.trace:TracerProvider.__init__", _new_provider),
    Setup("opentelemetry.sdk.trace:TracerProvider", lambda _: _attach(trace.get_tracer_provider())),
]
