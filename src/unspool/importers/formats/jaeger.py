"""The JSON that Jaeger's interface downloads. Times are microseconds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.dialects import TelemetryEvent, TelemetrySpan
from unspool.dialects.attributes import number
from unspool.importers.documents import Source
from unspool.importers.fields import time_of
from unspool.importers.formats import Importer
from unspool.importers.telemetry import is_error, new_span, runs_of
from unspool.model.foreign import ForeignRun
from unspool.providers.loose import Json, dumped, obj, objects, string


def _traces(record: Json) -> list[Json]:
    return objects(record.get("data")) or [record]


def claims(record: Json) -> bool:
    return any("traceID" in trace and "spans" in trace for trace in _traces(record))


def read(source: Source) -> list[ForeignRun]:
    return runs_of(span for record in source.records for t in _traces(record) for span in _spans(t))


def _spans(trace: Json) -> Iterator[TelemetrySpan]:
    resources = {id: _resource(obj(p)) for id, p in obj(trace.get("processes")).items()}
    for fields in objects(trace.get("spans")):
        references = objects(fields.get("references"))
        references.sort(key=lambda reference: reference.get("refType") != "CHILD_OF")
        start = _seconds(fields.get("startTime"))
        span = new_span(
            fields.get("operationName"),
            fields.get("traceID") or trace.get("traceID"),
            fields.get("spanID"),
            references[0].get("spanID") if references else fields.get("parentSpanID"),
            start,
            None,
        )
        span.ended = time_of(span.started + (number(fields.get("duration")) or 0) / 1e6, span.name)
        tags = span.attributes = _tags(fields.get("tags"))
        span.failed = is_error(tags.pop("otel.status_code", "")) or tags.get("error") in (
            True,
            "true",
        )
        span.message = string(tags.pop("otel.status_description", None))
        span.resource = resources.get(dumped(fields.get("processID")), {})
        for log in objects(fields.get("logs")):
            logged, time = (
                _tags(log.get("fields")),
                time_of(_seconds(log.get("timestamp")), "a log"),
            )
            span.events.append(
                TelemetryEvent(dumped(logged.pop("event", "log")), time or span.started, logged)
            )
        yield span


def _seconds(microseconds: Any) -> Any:
    found = number(microseconds)
    return microseconds if found is None else found / 1e6


def _resource(process: Json) -> Json:
    return {"service.name": process.get("serviceName"), **_tags(process.get("tags"))}


def _tags(value: Any) -> Json:
    return {dumped(tag.get("key")): tag.get("value") for tag in objects(value)}


IMPORTER = Importer("Jaeger", claims, read)
