"""A model call's messages that came as log records, and are kept among its span's attributes."""

from __future__ import annotations

from typing import Any

from unspool.dialects import models
from unspool.dialects.attributes import Attributes, number
from unspool.dialects.spans import TelemetryEvent
from unspool.model.foreign import ForeignSpan
from unspool.providers.loose import Json, dumped, obj

KEY_PREFIX = "otel.log."


def with_logged(attrs: Json, input: Any, output: Any) -> tuple[Json, Json]:
    """The call's prompt and reply. Messages that the span itself states come first."""
    logged = (obj(value) for key, value in attrs.items() if key.startswith(KEY_PREFIX))
    events = [
        TelemetryEvent(dumped(e.get("name")), number(e.get("time")) or 0, obj(e.get("fields")))
        for e in logged
    ]
    read = ForeignSpan("", None, "model", "", 0.0)
    models.read_call(read, Attributes({}), sorted(events, key=lambda event: event.time))
    return _filled(obj(input), read.input), _filled(obj(output), read.output)


def _filled(stated: Json, logged: Json) -> Json:
    return logged | {name: value for name, value in stated.items() if value}
