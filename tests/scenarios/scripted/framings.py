"""How the events of a stream become bytes."""

from __future__ import annotations

import base64
import json
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

from scripted.script import Json


class Framing(NamedTuple):
    content_type: str
    encode: Callable[[str | None, Json | str], bytes]


def _server_sent(name: str | None, data: Json | str) -> bytes:
    head = f"event: {name}\n" if name else ""
    return f"{head}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def _aws_event(name: str | None, data: Json | str) -> bytes:
    names = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    head = "".join(f"{len(k):c}{k}\x07\0{len(str(v)):c}{v}" for k, v in names.items()).encode()
    payload = json.dumps(data).encode()
    sizes = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = sizes + struct.pack(">I", zlib.crc32(sizes)) + head + payload
    return message + struct.pack(">I", zlib.crc32(message))


def _aws_chunk(_name: str | None, data: Json | str) -> bytes:
    return _aws_event("chunk", {"bytes": base64.b64encode(json.dumps(data).encode()).decode()})


SSE = Framing("text/event-stream", _server_sent)
JSON_LINES = Framing("application/x-ndjson", lambda _, data: f"{json.dumps(data)}\n".encode())
AWS_EVENTS = Framing("application/vnd.amazon.eventstream", _aws_event)
AWS_CHUNKS = Framing("application/vnd.amazon.eventstream", _aws_chunk)
