"""The connection of one Node thread: messages in, replies out. See preload/link.cjs."""

from __future__ import annotations

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial

from unspool.calls.outside import Active
from unspool.gateway.node.thread import NodeThread
from unspool.gateway.node.values import Message, thrown_for
from unspool.model.errors import ReplayMismatchError
from unspool.recorder.faults import failed_while
from unspool.recorder.runs import Clock
from unspool.recorder.spans import OpenSpan
from unspool.values.exceptions import ForeignError


class Connection(asyncio.Protocol):
    """`spans` are the open ones of all threads. It is among the `others` while it lasts."""

    received = 0  # By all of them.

    def __init__(self, spans: dict[str, OpenSpan], others: set[Connection]) -> None:
        self._thread, self._others = NodeThread(spans, self._write), others
        self._buffer, self._searched = bytearray(), 0
        self._head: Message | None = None
        self._waiting: dict[str, asyncio.Task[Message]] = {}
        self._offset = 0.0  # From Node's clock to this one.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._others.add(self)
        Connection.received += 1
        if Active.player is None:
            # A failed write would close it, with the last messages of a program still unread.
            self._socket = transport.get_extra_info("socket").dup()

    def data_received(self, data: bytes) -> None:
        Connection.received += len(data)
        self._buffer += data
        while True:
            if self._head is None:
                if (end := self._buffer.find(b"\n", self._searched)) < 0:
                    self._searched = len(self._buffer)
                    return
                # Not msgspec, which refuses half of a character, as a cut text may end in.
                self._head, self._searched = json.loads(self._buffer[:end]), 0
                del self._buffer[: end + 1]
            if len(self._buffer) < (size := self._head.get("size", 0)):
                return
            message, self._head = self._head, None
            message["payload"] = bytes(self._buffer[:size]) if "size" in message else None
            del self._buffer[:size]
            self._handle(message)

    def _handle(self, message: Message) -> None:
        """All that needs no waiting is done at once, so that the order is the program's."""
        if message["type"] == "hello":
            self._offset = message["wall"] - time.time() + time.monotonic() - message["at"]
        if Active.player is None:
            Clock.event = min(time.monotonic(), self._offset + message["at"])
        if message["type"] == "close" and (task := self._waiting.pop(message["id"], None)):
            task.cancel()
        try:
            reply = self._thread.handle(message)
        except (Exception, ReplayMismatchError) as error:
            reply = _reply_for(error)
        finally:
            Clock.event = 0.0
        if isinstance(reply, Coroutine):
            task = self._waiting[message["id"]] = asyncio.ensure_future(reply)
            task.add_done_callback(partial(self._reply_when_done, message))
        elif "question" in message:
            self._write({"question": message["question"], **(reply or {})})

    def _reply_when_done(self, message: Message, task: asyncio.Task[Message]) -> None:
        """Also to a call that was given up, since an open question keeps Node from ending."""
        self._waiting.pop(message["id"], None)
        reply: Message = {}
        if not task.cancelled():
            reply = _reply_for(error) if (error := task.exception()) else task.result()
        self._write({"question": message["question"], **reply})

    def _write(self, reply: Message) -> None:
        line = json.dumps(reply, default=lambda data: b64encode(data).decode()).encode() + b"\n"
        if Active.player is None:
            with suppress(OSError):  # It is only advice, and short enough to be sent whole or not.
                self._socket.send(line)
        elif not self._transport.is_closing():
            self._transport.write(line)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def close(self) -> None:
        if self in self._others:
            self._others.discard(self)
            for task in self._waiting.values():
                task.cancel()
            self._thread.end()
            self._transport.abort()
            if Active.player is None:
                self._socket.close()


def _reply_for(error: BaseException) -> Message:
    if isinstance(error, ForeignError):
        return {"thrown": thrown_for(error)}
    if not isinstance(error, ReplayMismatchError | ConnectionError):
        failed_while("recording a Node program", error)
    return {"refused": str(error)}
