"""AWS's binary event stream, in which Bedrock streams.

A message is three numbers (its length, that of its headers, their checksum), headers, JSON and a
checksum. Two kinds are unwrapped, so that they are masked and read like any other frame: a `chunk`
holds the model's own event in base64, and an exception becomes `{"type": "error", "error": ...}`.
"""

from __future__ import annotations

import binascii
import struct
import zlib
from contextlib import suppress
from typing import Any

from unspool.providers.loose import frame_bytes, obj, parsed, string
from unspool.providers.wire import Frame

_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_TEXT = 7
# The size of a header's value by its type. The other two types state their size.
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_PADDING = "p"


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._damaged = False

    def feed(self, data: bytes) -> list[Frame]:
        frames: list[Frame] = []
        if self._damaged:
            return frames
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _PRELUDE.size:
            length, head, checksum = _PRELUDE.unpack_from(buffer)
            start = _PRELUDE.size + head
            if checksum != zlib.crc32(buffer[:8]) or length < start + _CHECKSUM_BYTES:
                self._damaged = True  # Nothing says where the next message begins.
                break
            if len(buffer) < length:
                break
            payload = buffer[start : length - _CHECKSUM_BYTES].decode(errors="replace")
            frames.append(_frame(_headers(bytes(buffer[_PRELUDE.size : start])), parsed(payload)))
            del buffer[:length]
        return frames

    def finish(self) -> list[Frame]:
        return []


def _headers(data: bytes) -> dict[str, str]:
    found, at = {}, 0
    with suppress(IndexError):
        while at < len(data):
            name_end = at + 1 + data[at]
            name, kind = data[at + 1 : name_end], data[name_end]
            at = name_end + 1
            if (size := _FIXED_SIZES.get(kind)) is None:
                size, at = int.from_bytes(data[at : at + 2]), at + 2
            found[name.decode(errors="replace")] = data[at : at + size].decode(errors="replace")
            at += size
    return found


def _frame(headers: dict[str, str], data: Any) -> Frame:
    if isinstance(data, dict):
        data.pop(_PADDING, None)
    if headers.get(":message-type", "event") != "event":
        kind = headers.get(":exception-type") or headers.get(":error-code")
        stated = obj(data) or {"message": headers.get(":error-message") or data}
        return Frame("exception", {"type": "error", "error": {**stated, "type": kind}})
    event = headers.get(":event-type")
    if event == "chunk" and (inner := string(obj(data).get("bytes"))):
        with suppress(ValueError):
            data = parsed(binascii.a2b_base64(inner).decode(errors="replace"))
    return Frame(event, data)


def encode(frame: Frame) -> bytes:
    event, data = frame
    headers = {":message-type": "event", ":event-type": event or "chunk"}
    if event == "exception":
        data = dict(obj(obj(data).get("error")))
        headers = {":message-type": "exception", ":exception-type": str(data.pop("type", ""))}
    elif headers[":event-type"] == "chunk":
        data = {"bytes": binascii.b2a_base64(frame_bytes(data), newline=False).decode()}
    headers[":content-type"] = "application/json"
    head = b"".join(_header(name.encode(), value.encode()) for name, value in headers.items())
    payload = frame_bytes(data)
    sizes = struct.pack(">II", _PRELUDE.size + len(head + payload) + _CHECKSUM_BYTES, len(head))
    return _checked(_checked(sizes) + head + payload)


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name), *name, _TEXT]) + len(value).to_bytes(2) + value


def _checked(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
