"""Server-sent events, from bytes cut anywhere to frames and back."""

from __future__ import annotations

from unspool.providers.loose import frame_bytes, parsed
from unspool.providers.wire import Frame

_CR, _LF = b"\r\n"  # As numbers, which are quicker to look for.


class Decoder:
    """Give it a stream's bytes as they come; it gives each frame as soon as it is whole."""

    def __init__(self) -> None:
        self._unended: list[bytes] = []
        self._after_cr = False
        self._head = b""
        self._event: str | None = None

    def feed(self, data: bytes) -> list[Frame]:
        if self._after_cr or _CR in data:
            if not data:
                return []
            data, self._after_cr = data.removeprefix(b"\n" * self._after_cr), data.endswith(b"\r")
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if unended := self._unended:
            # Joined only once a frame is whole, so that a long one takes linear time.
            if b"\n\n" not in data and not (data[:1] == unended[-1][-1:] == b"\n"):
                unended += [data] if data else []
                return []
            data = b"".join([*unended, data])
        *events, rest = data.split(b"\n\n")
        self._unended = [rest] if rest else []
        return [*filter(None, map(self._frame, events))]

    def _frame(self, text: bytes) -> Frame | None:
        """Most frames are one line of data, after the same lines as the last one had."""
        if self._head and text.startswith(self._head) and text.find(_LF, len(self._head)) < 0:
            return Frame(self._event, parsed(text[len(self._head) :].decode(errors="replace")))
        frame, start = _frame(text), text.rfind(b"\n") + 1
        if frame and text.startswith(b"data: ", start) and b"data" not in text[:start]:
            self._head, self._event = text[: start + len(b"data: ")], frame.event
        return frame

    def finish(self) -> list[Frame]:
        """The last frame, if it is whole and lacks only its blank line."""
        rest, self._unended = b"".join(self._unended), []
        frame, torn = _frame(rest), not rest.endswith(b"\n")
        if frame is None or (torn and isinstance(frame.data, str) and frame.data != "[DONE]"):
            return []
        return [frame]


def _frame(text: bytes) -> Frame | None:
    event, lines = None, []
    for line in text.decode(errors="replace").removeprefix("\ufeff").split("\n"):
        field, _, value = line.partition(":")
        if field == "data":
            lines.append(value.removeprefix(" "))
        elif field == "event":
            event = value.strip() or None
    return Frame(event, parsed("\n".join(lines))) if lines else None


def encode(frame: Frame) -> bytes:
    head = f"event: {' '.join(frame.event.splitlines())}\n" if frame.event else ""
    lines = frame_bytes(frame.data).splitlines() or [b""]
    return b"".join([head.encode(errors="replace"), *(b"data: %s\n" % x for x in lines), b"\n"])
