"""OTLP log records, in which some instrumentations send the messages of a model call."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from unspool.dialects import TelemetryEvent
from unspool.dialects.logged import KEY_PREFIX
from unspool.model.foreign import ForeignRun, derived_id
from unspool.model.keys import Info


class Logged(NamedTuple):
    trace: str
    span: str
    event: TelemetryEvent


def runs_with(records: list[Logged]) -> list[ForeignRun]:
    """They come before or after their span, so each is stored alone, under a key of its content."""
    runs: dict[str, ForeignRun] = {}
    seen: Counter[str] = Counter()
    for trace, span, event in records:
        if trace not in runs:
            info = {Info.OPEN_ENDED: True, Info.TRACE_IDS: [trace]}
            runs[trace] = ForeignRun(derived_id("otel", trace), None, info=info, started=event.time)
        seen[digest := derived_id(span, event)] += 1
        logged = {"name": event.name, "time": event.time, "fields": event.attributes}
        runs[trace].updates.append(
            (span, event.time, {f"{KEY_PREFIX}{digest}.{seen[digest]}": logged})
        )
    return list(runs.values())
