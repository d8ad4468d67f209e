"""One end of an HTTP/1.1 connection, on asyncio's streams."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import h11

READ_BYTES = 2**16
_MAX_HEAD_BYTES = 2**18

Headers = list[tuple[bytes, bytes]]


class Peer:
    def __init__(
        self, role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.http = h11.Connection(role, _MAX_HEAD_BYTES)
        self.reader, self.writer = reader, writer
        self.asked_for_head = False

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(READ_BYTES))
        if isinstance(event, h11.Request):
            self.asked_for_head = event.method == b"HEAD"
        return event

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self.receive(), h11.Data):
            yield bytes(event.data)

    def send(self, *events: h11.Event) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))

    def start_next(self) -> bool:
        """Whether the connection can carry another request."""
        if is_done := self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return is_done

    async def pipe_to(self, other: Peer) -> None:
        """All that follows a change of protocol."""
        other.writer.write(self.http.trailing_data[0])
        while data := await self.reader.read(READ_BYTES):
            other.writer.write(data)
            await other.writer.drain()
        other.writer.close()
