"""A run as OpenTelemetry spans that follow the GenAI semantic conventions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool import __version__
from unspool.exchange.fields import span_id
from unspool.exchange.genai_messages import content_attributes
from unspool.exchange.own_files import foreign_span, run_as_span
from unspool.model.errors import MissingExtraError
from unspool.model.foreign import ForeignSpan, derived_id
from unspool.model.runs import Run
from unspool.providers.conventions import own
from unspool.providers.loose import Json, dumped, obj

try:
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import Event, ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope
    from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags
except ImportError:
    raise MissingExtraError("exporting OTLP", "otel") from None

_OPERATIONS = {
    "model": ("chat", "gen_ai.request.model"),
    "tool": ("execute_tool", "gen_ai.tool.name"),
    "agent": ("invoke_agent", "gen_ai.agent.name"),
    "workflow": ("invoke_workflow", "gen_ai.workflow.name"),
    "retrieval": ("retrieval", "gen_ai.data_source.id"),
}
_FROM_ATTRS = {
    "call_id": "gen_ai.tool.call.id",
    "group": "gen_ai.conversation.id",
    "provider": "gen_ai.provider.name",
    "model": "gen_ai.response.model",
    "first_token_s": "gen_ai.response.time_to_first_chunk",
    "otel_trace_id": "unspool.otel_trace_id",
}
_USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_creation.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
}
_SCOPE = InstrumentationScope("unspool", __version__)
_LAST_NANOSECOND = 2**64 - 1


class RunSpans:
    """Turns the spans of one run into the SDK's. Their ids are the same on every export."""

    def __init__(self, run: Run, service_name: str | None) -> None:
        self.run = run
        self.trace_id = derived_id("export", run.id) + (span_id(run.id) or "")
        self._root = derived_id("root", run.id)
        stated = {own.RUN_ID: self._root, own.RUN_NAME: run.name, "unspool.run": run.id}
        resource = Resource.create(
            stated | ({"service.name": service_name} if service_name else {})
        )
        if str(resource.attributes.get("service.name")).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": run.name}))
        self._resource = resource

    def spans(self) -> Iterator[ForeignSpan]:
        """One at a time, since each model span repeats its conversation. The root comes last."""
        yield from map(foreign_span, self.run.spans)
        yield self.root()

    def request(self) -> Any:
        """The whole run as one protobuf message."""
        return encode_spans([self.readable(span) for span in self.spans()])

    def root(self) -> ForeignSpan:
        return run_as_span(self.run, self._root)

    def readable(self, span: ForeignSpan) -> ReadableSpan:
        operation, name_key = _OPERATIONS.get(span.kind, ("", ""))
        attributes: Json = {own.KIND: span.kind, own.NAME: span.name, own.STATUS: span.status}
        if operation:
            attributes |= {"gen_ai.operation.name": operation, name_key: span.name}
        attributes |= self._attributes(span) | content_attributes(span)
        failed = span.status == "failed"
        if span.error:
            attributes[own.ERROR] = dumped(span.error)
        if failed:
            attributes["error.type"] = obj(span.error).get("type") or "_OTHER"
        parent = None if span.id == self._root else span.parent or self._root
        return ReadableSpan(
            _text(f"{operation or span.kind} {span.name}" if span.kind != "custom" else span.name),
            self._context(span.id),
            self._context(parent) if parent else None,
            self._resource,
            _fit(attributes),
            list(_events(span)),
            kind=SpanKind.CLIENT if span.kind == "model" else SpanKind.INTERNAL,
            status=_status(span),
            start_time=_nanoseconds(span.started),
            end_time=_nanoseconds(max(span.started, span.ended or self._end())),
            instrumentation_scope=_SCOPE,
        )

    def _attributes(self, span: ForeignSpan) -> Json:
        found = {key: value for key, value in span.attrs.items() if own.is_others(key)}
        found |= {key: span.attrs.get(name) for name, key in _FROM_ATTRS.items()}
        found[own.ATTRS], found[own.OPEN] = dumped(span.attrs), span.ended is None or None
        if len(self.run.groups) == 1:
            found["gen_ai.conversation.id"] = self.run.groups[0]
        source = self.run.by_id.get(span.id)
        if source and source.call and source.call.counted:  # A backend adds up whatever it is sent.
            found |= {key: getattr(source.call.usage, name) for name, key in _USAGE.items()}
        if reason := span.attrs.get("finish_reason"):
            found["gen_ai.response.finish_reasons"] = (_text(dumped(reason)),)
        return found

    def _end(self) -> float:
        return self.run.started + (self.run.duration_s or 0)

    def _context(self, id: str) -> SpanContext:
        numbers = int(self.trace_id, 16), int(span_id(id) or "", 16)
        return SpanContext(*numbers, is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))


def _status(span: ForeignSpan) -> Status:
    if span.status != "failed":
        return Status(StatusCode.OK if span.status in ("ok", "warning") else StatusCode.UNSET)
    return Status(StatusCode.ERROR, _text(dumped(obj(span.error).get("message") or "")))


def _events(span: ForeignSpan) -> Iterator[Event]:
    for note in span.notes:
        data = _fit({own.NOTE_DATA: dumped(note.data)})
        yield Event(_text(own.NOTE_EVENT + note.kind), data, _nanoseconds(note.time))
    if error := span.error:
        names = {"type": "type", "message": "message", "stacktrace": "traceback"}
        fields = _fit({f"exception.{key}": error.get(name) for key, name in names.items()})
        yield Event("exception", fields, _nanoseconds(span.ended or span.started))


def _fit(attributes: Json) -> dict[str, Any]:
    """Only what protobuf can hold: no null, no integer past 64 bits, no lone surrogate."""
    found: dict[str, Any] = {}
    for key, value in attributes.items():
        if isinstance(value, float | tuple) or (isinstance(value, int) and abs(value) < 2**63):
            found[_text(key)] = value
        elif value is not None:
            found[_text(key)] = _text(dumped(value))
    return found


def _text(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _nanoseconds(seconds: float) -> int:
    return min(round(seconds * 1e6) * 1000, _LAST_NANOSECOND)
