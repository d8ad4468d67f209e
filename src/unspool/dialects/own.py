"""The `unspool.*` attributes of an export, which hold what the conventions have no place for."""

from __future__ import annotations

from unspool.dialects.attributes import Attributes
from unspool.dialects.spans import TelemetryEvent
from unspool.model.events import NOTE_KINDS, STATUSES
from unspool.model.foreign import ForeignNote, ForeignSpan
from unspool.providers.loose import obj, parsed, string

KIND, NAME, STATUS = "unspool.kind", "unspool.name", "unspool.status"
ATTRS, ERROR, OPEN = "unspool.attrs", "unspool.error", "unspool.open"
NOTE_EVENT, NOTE_DATA = "unspool.note.", "unspool.note.data"
# On the resource: the id of the span that stands for the run itself, and the run's name.
RUN_ID, RUN_NAME = "unspool.run.id", "unspool.run.name"
_CONVENTIONS = (
    "unspool.",
    "gen_ai.",
    "llm.",
    "ai.",
    "openinference.",
    "traceloop.",
    "error.",
    "input.",
    "output.",
    "attribute.",
)


def is_others(key: str) -> bool:
    """Whether an attribute is neither ours nor one that says what a span is."""
    return "." in key and not key.startswith(_CONVENTIONS)


def is_ours(attributes: Attributes) -> bool:
    return KIND in attributes


def restore(span: ForeignSpan, attributes: Attributes, events: list[TelemetryEvent]) -> None:
    status = string(attributes.take(STATUS))
    span.status = status if status in STATUSES else None
    span.error = obj(parsed(attributes.take(ERROR))) or None
    span.attrs = obj(parsed(attributes.take(ATTRS))) or span.attrs
    if attributes.take(OPEN):
        span.ended = None
    span.notes = [
        ForeignNote(kind, event.time, obj(parsed(event.attributes.get(NOTE_DATA))))
        for event in events
        if (kind := event.name.removeprefix(NOTE_EVENT)) in NOTE_KINDS
    ]
    events.clear()
    attributes.keep(is_others)
