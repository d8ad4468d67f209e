"""Send spans over OTLP/HTTP with OpenTelemetry's exporter, and say what did not arrive."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import msgspec

from unspool.exchange import protobuf
from unspool.exchange.otlp_spans import RunSpans
from unspool.model.errors import MissingExtraError, UnspoolError
from unspool.model.foreign import ForeignSpan
from unspool.model.text import one_line, plural
from unspool.providers.conventions.attributes import number
from unspool.providers.loose import obj, parsed

try:
    import requests
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import ReadableSpan
except ImportError:
    raise MissingExtraError("sending OTLP", "otel") from None

PATH = "/v1/traces"
BATCH_SPANS = 512
BATCH_BYTES = 2_000_000
SHORTENED_CHARS = 2000
_SHORTENED_ITEMS = 40
# The specification says milliseconds and Python's exporter reads seconds, so people write both.
_SMALLEST_MILLISECONDS = 100
_Pair = tuple[ForeignSpan, ReadableSpan]


def _variable(name: str) -> str:
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def endpoint_url(given: str | None) -> str:
    """A given address with no path gets the usual one."""
    if given:
        url = given.strip() if "://" in given else f"http://{given.strip()}"
    elif not (url := os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "").strip()):
        url = (_variable("ENDPOINT") or "http://localhost:4318").rstrip("/") + PATH
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return (
                parts._replace(path=PATH).geturl() if given and not parts.path.strip("/") else url
            )
    raise UnspoolError(
        "the OTLP endpoint is no HTTP address", hint="write it as http://localhost:4318"
    )


def shown(url: str) -> str:
    """Without the credentials that an address may hold."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class _Session(requests.Session):
    """The exporter says only that it failed. This keeps the answer, which says why."""

    as_json = False
    outcome: requests.Response | Exception | None = None

    def request(self, method: Any, url: Any, **options: Any) -> Any:  # type: ignore[override]
        if self.as_json:
            message = protobuf.messages.ExportTraceServiceRequest.FromString(options["data"])
            options["data"] = msgspec.json.encode(protobuf.as_json(message))
            options["headers"] = {**options["headers"], "content-type": "application/json"}
        options["allow_redirects"] = False
        try:
            self.outcome = super().request(method, url, **options)
        except Exception as error:
            self.outcome = error
            raise
        return self.outcome


class Sender:
    """`warnings` says what was shortened or refused. An endpoint that takes nothing raises."""

    def __init__(self, endpoint: str | None, *, as_json: bool = False) -> None:
        self.url, self.sent = endpoint_url(endpoint), 0
        self.warnings: list[str] = []
        protocol = _variable("PROTOCOL").lower() or "http/protobuf"
        if protocol not in ("http/protobuf", "http/json"):
            raise UnspoolError(
                f"unspool does not speak the OTLP protocol `{protocol}`",
                hint="set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf; the port is usually 4318",
            )
        self._session = _Session()
        self._session.as_json = as_json or protocol == "http/json"
        timeout = number(_variable("TIMEOUT"))
        self._exporter = OTLPSpanExporter(
            self.url,
            timeout=timeout / 1000 if timeout and timeout >= _SMALLEST_MILLISECONDS else timeout,
            compression=Compression.NoCompression if self._session.as_json else None,
            session=self._session,
        )
        logging.getLogger(OTLPSpanExporter.__module__).addHandler(logging.NullHandler())

    def close(self) -> None:
        self._session.close()

    def send(self, outgoing: RunSpans, spans: Iterable[ForeignSpan]) -> None:
        batch: list[_Pair] = []
        size = 0
        for span in spans:
            readable = outgoing.readable(span)
            if batch and (size + _size(readable) > BATCH_BYTES or len(batch) == BATCH_SPANS):
                self._send(outgoing, batch)
                batch, size = [], 0
            batch.append((span, readable))
            size += _size(readable)
        if batch:
            self._send(outgoing, batch)

    def _send(self, outgoing: RunSpans, batch: list[_Pair]) -> None:
        if self._fits([readable for _, readable in batch]):
            return
        if len(batch) > 1:
            self._send(outgoing, batch[: len(batch) // 2])
            self._send(outgoing, batch[len(batch) // 2 :])
            return
        span = batch[0][0]
        what = f"{span.kind} {one_line(span.name, 60)} ({span.id}) was too large for the endpoint"
        if self._fits([outgoing.readable(_shortened(span))]):
            self.warnings.append(f"{what}; its texts were cut to {SHORTENED_CHARS:,} characters")
        else:
            self.warnings.append(f"{what}, and was left out")

    def _fits(self, spans: list[ReadableSpan]) -> bool:
        """Send them. False if they are too large for the exporter or the endpoint."""
        self._session.outcome = None
        self._exporter.export(spans)
        outcome: Any = self._session.outcome
        if outcome is None or getattr(outcome, "status_code", None) == 413:
            return False
        if isinstance(outcome, Exception):
            # A server may hang up on a large body before it has read it.
            if _size(spans[0]) > BATCH_BYTES and "Connection aborted" in str(outcome):
                return False
            raise self._failure(f"cannot reach {shown(self.url)}: {_reason(outcome)}")
        if not 200 <= outcome.status_code < 300:
            raise self._failure(
                f"{shown(self.url)} answered {outcome.status_code} {outcome.reason}"
            )
        rejected, reason = _partial_success(outcome)
        self.sent += len(spans) - rejected
        if rejected or reason:
            self.warnings.append(
                f"the endpoint rejected {plural(rejected, 'span')}: {one_line(reason, 300)}"
            )
        return True

    def _failure(self, message: str) -> UnspoolError:
        denied = getattr(self._session.outcome, "status_code", None) in (401, 403)
        advice = "give its key in OTEL_EXPORTER_OTLP_HEADERS" if denied else "check the address"
        return UnspoolError(message, hint=f"{advice}, then export again; the run is still on disk")


def _reason(error: BaseException) -> str:
    if isinstance(error, requests.Timeout):
        return "it gave no answer in time"
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    stated = error.strerror or error if isinstance(error, OSError) else None
    # The text of other errors may quote a header, and so a key.
    return (
        one_line(str(stated), 200)
        if stated and not isinstance(error, ValueError)
        else type(error).__name__
    )


def _partial_success(response: requests.Response) -> tuple[int, str]:
    if "json" in response.headers.get("content-type", ""):
        fields = obj(obj(parsed(response.text)).get("partialSuccess"))
        return int(number(fields.get("rejectedSpans")) or 0), str(fields.get("errorMessage") or "")
    with suppress(protobuf.DecodeError):
        stated = protobuf.messages.ExportTraceServiceResponse.FromString(response.content)
        return stated.partial_success.rejected_spans, stated.partial_success.error_message
    return 0, ""


def _size(span: ReadableSpan) -> int:
    holders = (span.attributes, *(event.attributes for event in span.events))
    return sum(len(str(value)) for fields in holders for value in (fields or {}).values())


def _shortened(span: ForeignSpan) -> ForeignSpan:
    fields = {name: _short(getattr(span, name)) for name in ("input", "output", "error", "attrs")}
    notes = [note._replace(data=_short(note.data)) for note in span.notes[:_SHORTENED_ITEMS]]
    return replace(span, notes=notes, **fields)


def _short(value: Any) -> Any:
    if isinstance(value, str) and len(value) > SHORTENED_CHARS:
        return f"{value[:SHORTENED_CHARS]}[CUT: too large to export; the size was {len(value):,}]"
    if isinstance(value, list):
        left_out = [f"[CUT: {len(value) - _SHORTENED_ITEMS:,} earlier items]"]
        return left_out * (len(value) > _SHORTENED_ITEMS) + list(
            map(_short, value[-_SHORTENED_ITEMS:])
        )
    return {key: _short(item) for key, item in value.items()} if isinstance(value, dict) else value
