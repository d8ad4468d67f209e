"""An OpenTelemetry span, whichever file, request or SDK it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class TelemetryEvent(NamedTuple):
    name: str
    time: float
    attributes: dict[str, Any]


@dataclass(slots=True)
class TelemetrySpan:
    """Ids are lowercase hex and times Unix seconds. `message` is that of its status."""

    trace: str
    id: str
    parent: str | None
    name: str
    started: float
    ended: float | None
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[TelemetryEvent] = field(default_factory=list)
    failed: bool = False
    message: str | None = None
    resource: dict[str, Any] = field(default_factory=dict)
    dropped_attributes: int = 0
