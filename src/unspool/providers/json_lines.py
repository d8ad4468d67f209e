"""A stream with one JSON value on each line, as Ollama sends it."""

from __future__ import annotations

from unspool.providers.loose import frame_bytes, parsed
from unspool.providers.wire import Frame


class Decoder:
    def __init__(self) -> None:
        self._unended: list[bytes] = []

    def feed(self, data: bytes) -> list[Frame]:
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0], self._unended = b"".join([*self._unended, lines[0]]), []
        self._unended.append(rest)
        texts = (line.decode("utf-8-sig", errors="replace").strip() for line in lines)
        return [Frame(None, parsed(text)) for text in texts if text]

    def finish(self) -> list[Frame]:
        """The last frame, if it is whole and lacks only its line end."""
        return [frame for frame in self.feed(b"\n") if not isinstance(frame.data, str)]


def encode(frame: Frame) -> bytes:
    return frame_bytes(frame.data) + b"\n"
