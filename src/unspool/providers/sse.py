"""Server-sent events, from bytes cut anywhere to frames and back."""

from __future__ import annotations

from unspool.providers.loose import frame_bytes, parsed
from unspool.providers.wire import Frame

_BOM = b"\xef\xbb\xbf"


class Decoder:
    """Give it a stream's bytes as they come; it gives each frame as soon as it is whole."""

    def __init__(self) -> None:
        self._unended: list[bytes] = []
        self._after_cr = False
        self._event: str | None = None
        self._data: list[bytes] = []

    def feed(self, data: bytes) -> list[Frame]:
        if not data:
            return []
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        frames = []
        for piece in data.splitlines(keepends=True):
            line = piece.rstrip(b"\r\n")
            self._unended.append(line)
            if len(line) < len(piece) and (frame := self._end_line()):
                frames.append(frame)
        return frames

    def finish(self) -> list[Frame]:
        """The last frame, if it is whole and lacks only its blank line."""
        torn = bool(self._unended)
        frame = (self._end_line() if torn else None) or self._end_frame()
        if frame is None or (torn and isinstance(frame.data, str) and frame.data != "[DONE]"):
            return []
        return [frame]

    def _end_line(self) -> Frame | None:
        line = b"".join(self._unended).removeprefix(_BOM)
        self._unended.clear()
        if not line:
            return self._end_frame()
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))
        elif field == b"event":
            self._event = value.decode(errors="replace").strip() or None
        return None

    def _end_frame(self) -> Frame | None:
        event, lines = self._event, self._data
        self._event, self._data = None, []
        return Frame(event, parsed(b"\n".join(lines).decode(errors="replace"))) if lines else None


def encode(frame: Frame) -> bytes:
    head = f"event: {' '.join(frame.event.splitlines())}\n" if frame.event else ""
    lines = frame_bytes(frame.data).splitlines() or [b""]
    return b"".join([head.encode(errors="replace"), *(b"data: %s\n" % x for x in lines), b"\n"])
