"""Read the HTTP exchanges of a span."""

from __future__ import annotations

from typing import Any

from unspool.store.records import Attempt, Record, Records
from unspool.store.streams import frames_of


def asking_attempt(record: Record, records: Records) -> Attempt:
    """The last request of a model call, but for those that only fetch its answer."""
    for attempt in record.attempts[:0:-1]:
        if not records.unpacker.read_fields(attempt.request.data, ("method",)).get("method"):
            return attempt
    return record.attempts[0]


def response_of(attempt: Attempt, records: Records) -> dict[str, Any]:
    response: dict[str, Any] = {}
    for line in attempt.responses:
        response |= records.fields(line.data)
    return response


def sent_in(record: Record, records: Records) -> Any:
    request = records.fields(record.attempts[-1].request.data)
    return {name: request[name] for name in ("query", "body") if request.get(name)} or None


def received_in(record: Record, records: Records) -> Any:
    attempt = record.attempts[-1]
    if not (response := response_of(attempt, records)).get("stream"):
        return response.get("body")
    try:
        chunks = [records.fields(line.data) for line in attempt.chunks]
        return [frame.data for frame in frames_of(chunks, joined=True)]
    except (LookupError, TypeError, ValueError, AttributeError):  # A chunk is damaged.
        return None
