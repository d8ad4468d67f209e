"""How a stream of bytes is cut into frames. A response's content type says which way."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from unspool.providers import aws_events, json_lines, sse
from unspool.providers.wire import Frame


class Decoder(Protocol):
    def feed(self, data: bytes) -> list[Frame]:
        """Takes bytes that are cut anywhere, and gives each frame as soon as it is whole."""

    def finish(self) -> list[Frame]:
        """What is left when the stream has ended."""


class Framing(NamedTuple):
    content_type: str
    decoder: Callable[[], Decoder]
    encode: Callable[[Frame], bytes]


SSE = Framing("text/event-stream", sse.Decoder, sse.encode)
JSON_LINES = Framing("application/x-ndjson", json_lines.Decoder, json_lines.encode)
AWS_EVENTS = Framing("application/vnd.amazon.eventstream", aws_events.Decoder, aws_events.encode)
_BY_WORD = {
    "event-stream": SSE,
    "ndjson": JSON_LINES,
    "jsonl": JSON_LINES,
    "stream+json": JSON_LINES,
    "amazon.eventstream": AWS_EVENTS,
}


def framing_of(content_type: str) -> Framing | None:
    """None for a body that is no stream of frames."""
    return next((f for word, f in _BY_WORD.items() if word in content_type.lower()), None)
