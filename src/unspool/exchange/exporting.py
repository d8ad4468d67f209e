"""`unspool.export`: a run to an OTLP endpoint or a file."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import msgspec

from unspool.analysis.load import Reference, from_bytes
from unspool.exchange.own_files import as_foreign, masked_bytes
from unspool.exchange.reading import file_bytes
from unspool.exchange.sources import open_run
from unspool.exchange.writing import run_bytes
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run
from unspool.recorder.settings import load_settings

FORMATS = ("otlp", "otlp-json", "jsonl")
_BY_SUFFIX = {".json": "otlp-json", ".jsonl": "jsonl"}


@dataclass
class Exported:
    """`spans` includes the root, which is the run. `warnings` says what did not arrive whole."""

    run: str
    destination: str
    spans: int
    trace_id: str | None = None
    warnings: list[str] = field(default_factory=list)


def export(
    run: Reference = "last",
    *,
    endpoint: str | None = None,
    file: str | os.PathLike[str] | BinaryIO | None = None,
    format: str | None = None,
    service_name: str | None = None,
    content: bool | None = None,
    redact: str | None = None,
    dir: str | os.PathLike[str] | None = None,
) -> Exported:
    """Send a run to an OTLP/HTTP endpoint, by default that of `OTEL_EXPORTER_OTLP_ENDPOINT`.

    With `file`, write it there: as `otlp` (protobuf), `otlp-json` or `jsonl` (the run's own file),
    by default as the suffix says. `content=False` leaves out all but structure, timing and tokens.
    """
    if format is not None and format not in FORMATS:
        raise UnspoolError(f"unknown format `{format}`", hint=f"use one of {', '.join(FORMATS)}")
    if file is not None and endpoint:
        raise UnspoolError("both a file and an endpoint were given", hint="export twice")
    if file is None and format == "jsonl":
        raise UnspoolError("the format `jsonl` is for files", hint="name a file")
    found, settings = open_run(run, dir=dir), load_settings(dir=dir, content=content, redact=redact)
    if found.path:
        data = masked_bytes(file_bytes(found.path), found, settings)
    else:
        data = run_bytes(as_foreign(found), settings)
    masked = from_bytes(data, running=found.status == "running", prices=settings.prices)
    if file is None:
        return _send(masked, endpoint, service_name, format == "otlp-json")
    path = Path(file).expanduser() if isinstance(file, str | os.PathLike) else None
    format = format or _BY_SUFFIX.get(path.suffix.lower() if path else ".json", "otlp")
    result = Exported(found.id, str(path or "the stream"), len(found.spans))
    if format != "jsonl":
        data = _encoded(masked, format, service_name, result)
    if not isinstance(file, str | os.PathLike):
        file.write(data)
    elif path:
        if found.path and path.exists() and path.samefile(found.path):
            raise UnspoolError(f"{path} is the run's own file", hint="write to another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return result


def _send(run: Run, endpoint: str | None, service_name: str | None, as_json: bool) -> Exported:
    from unspool.exchange.otlp_spans import RunSpans
    from unspool.exchange.sending import Sender, shown

    outgoing, sender = RunSpans(run, service_name), Sender(endpoint, as_json=as_json)
    try:
        sender.send(outgoing, outgoing.spans())
    finally:
        sender.close()
    return Exported(run.id, shown(sender.url), sender.sent, outgoing.trace_id, sender.warnings)


def _encoded(run: Run, format: str, service_name: str | None, result: Exported) -> bytes:
    from unspool.exchange import protobuf
    from unspool.exchange.otlp_spans import RunSpans

    outgoing = RunSpans(run, service_name)
    request = outgoing.request()
    result.trace_id, result.spans = outgoing.trace_id, len(run.spans) + 1
    if format == "otlp":
        return bytes(request.SerializeToString())
    return msgspec.json.encode(protobuf.as_json(request)) + b"\n"
