"""Spans as an OpenTelemetry SDK dumps them, without the OTLP envelope: Python's or JavaScript's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from unspool.dialects import TelemetryEvent, TelemetrySpan
from unspool.dialects.any_shape import first
from unspool.dialects.attributes import number
from unspool.importers.documents import Source
from unspool.importers.fields import time_of
from unspool.importers.formats import Importer
from unspool.importers.formats.otlp import attributes_of
from unspool.importers.telemetry import is_error, new_span, runs_of
from unspool.model.foreign import ForeignRun
from unspool.providers.loose import Json, dumped, obj, objects, string

_SPAN_ID = ("span_id", "spanId")
_TRACE_ID = ("trace_id", "traceId")


def _listed(record: Json) -> list[Json]:
    return objects(first(record, "spans", "data")) or [record]


def _with_context(fields: Json) -> Json:
    if "context.span_id" in fields:
        return _from_a_dataframe(fields)
    return fields | obj(first(fields, "context", "spanContext", "_spanContext"))


def _from_a_dataframe(row: Json) -> Json:
    """Phoenix's has dotted columns, with null where a span lacks one, and lists as they are."""
    stated = {
        key.removeprefix("context."): value for key, value in row.items() if value is not None
    }
    columns = (key for key in stated if key.startswith("attributes."))
    pairs = (_numbered(key.removeprefix("attributes."), stated[key]) for key in columns)
    return {"parent_id": None, **stated, "attributes": dict(chain.from_iterable(pairs))}


def _numbered(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not (isinstance(value, list) and value and len(objects(value)) == len(value)):
        yield key, value
        return
    for index, item in enumerate(value):
        for name, inner in item.items():
            yield from _numbered(f"{key}.{index}.{name}", inner)


def claims(record: Json) -> bool:
    fields = _with_context(_listed(record)[0])
    has_id = first(fields, *_SPAN_ID) is not None or fields.keys() >= {
        "id",
        "attributes",
        "duration",
    }
    return has_id and first(fields, *_TRACE_ID) is not None


def read(source: Source) -> list[ForeignRun]:
    return runs_of(_span(_with_context(f)) for record in source.records for f in _listed(record))


def _span(fields: Json) -> TelemetrySpan:
    parent = first(fields, "parent_span_id", "parentSpanId", "parent_id", "parentId")
    span = new_span(
        fields.get("name"),
        first(fields, *_TRACE_ID),
        first(fields, *_SPAN_ID, "id"),
        parent or first(obj(first(fields, "parent", "parentSpanContext")), *_SPAN_ID),
        first(fields, "start_time", "startTime", "startTimeUnixNano", "timestamp"),
        first(fields, "end_time", "endTime", "endTimeUnixNano"),
    )
    # JavaScript's console exporter gives a start and a duration, in microseconds.
    if "timestamp" in fields and (duration := number(fields.get("duration"))):
        span.ended = time_of(span.started + duration / 1e6, span.name)
    status = obj(fields.get("status"))
    code = first(status, "code", "status_code") or first(fields, "status_code", "status")
    span.failed = not isinstance(code, dict) and is_error(code)
    span.message = string(first(status, "message", "description") or fields.get("status_message"))
    span.attributes = attributes_of(fields.get("attributes"))
    if fields.get("span_kind") and "parent_id" in fields:  # Phoenix takes it out of the attributes.
        span.attributes.setdefault("openinference.span.kind", fields["span_kind"])
    resource = obj(fields.get("resource"))
    span.resource = attributes_of(resource.get("attributes", resource))
    for event in objects(first(fields, "events", "span_events")):
        time = time_of(first(event, "timestamp", "time", "timeUnixNano"), "an event")
        name = dumped(first(event, "name", "event_name") or "")
        span.events.append(
            TelemetryEvent(name, time or span.started, attributes_of(event.get("attributes")))
        )
    return span


IMPORTER = Importer("span dumps and Phoenix's dataframes", claims, read)
