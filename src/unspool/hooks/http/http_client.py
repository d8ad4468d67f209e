"""Responses of `http.client`, on which urllib and urllib3 build: watch one, or make one.

Both happen beneath it, at the socket's file, so every way to read a body is seen, and a broken
answer ends in each library's own error.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPResponse, IncompleteRead, responses
from typing import Any

from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.transport import served_pieces
from unspool.recorder.faults import shielded


def content_of(body: Any) -> bytes | None:
    """What a request's body holds, unless reading would use it up."""
    if isinstance(body, io.BytesIO):
        return body.getvalue()[body.tell() :]
    if isinstance(body, str):
        return body.encode(errors="replace")
    return bytes(body or b"") if isinstance(body, bytes | bytearray | memoryview | None) else None


def watch(response: Any, exchange: Exchange) -> None:
    """Feed the exchange with the body, as the program reads it."""
    if response.fp is None or response.length == 0:
        return exchange.close(exhausted=True)
    body = _Chunked(exchange) if response.chunked else _Counted(exchange, response.length)
    response.fp = _Tap(response.fp, body)


class _Counted:
    """A body of a stated length or, with none, one that ends with the connection."""

    def __init__(self, exchange: Exchange, left: int | None) -> None:
        self.exchange, self._left = exchange, left

    def add(self, data: bytes) -> None:
        self.exchange.feed(data)
        if self._left is not None:
            self._left -= len(data)
            if self._left <= 0:
                self.exchange.close(exhausted=True)

    def end(self) -> None:
        is_whole = self._left is None
        self.exchange.close(None if is_whole else IncompleteRead(b""), exhausted=is_whole)


class _Chunked(_Counted):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange, 0)
        self._line = b""

    def add(self, data: bytes) -> None:
        while data:
            if self._left:
                piece, data = data[: self._left], data[self._left :]
                self._left -= len(piece)
                self.exchange.feed(piece)
                continue
            line, ended, data = data.partition(b"\n")
            self._line += line
            if ended:
                size, self._line = self._line.partition(b";")[0].strip(), b""
                with suppress(ValueError):  # The line that ends a chunk is blank.
                    self._left = int(size, 16)
                    if self._left <= 0:
                        return self.exchange.close(exhausted=True)


class _Tap:
    def __init__(self, file: Any, body: _Counted) -> None:
        self._file, self._body = file, body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def _read(self, method: Callable[..., Any], given: Any) -> Any:
        try:
            return method(given)
        except BaseException as error:
            self._body.exchange.close(error)
            raise

    def _saw(self, data: bytes, *, is_last: bool) -> bytes:
        with shielded("recording an answer"):
            self._body.add(data)
            if is_last:
                self._body.end()
        return data

    def read(self, size: int | None = -1) -> bytes:
        data = self._read(self._file.read, size)
        return self._saw(data, is_last=size is None or size < 0 or len(data) < size)

    def read1(self, size: int = -1) -> bytes:
        data = self._read(self._file.read1, size)
        return self._saw(data, is_last=size != 0 and not data)

    def readline(self, size: int = -1) -> bytes:
        data = self._read(self._file.readline, size)
        return self._saw(data, is_last=size != 0 and not data)

    def readinto(self, buffer: Any) -> int:
        count: int = self._read(self._file.readinto, buffer)
        view = memoryview(buffer).cast("B")
        self._saw(bytes(view[:count]), is_last=count < len(view))
        return count

    def close(self) -> None:
        self._body.exchange.close()
        self._file.close()

    def __del__(self) -> None:
        self._body.exchange.close()


def served(answer: Any, method: str) -> HTTPResponse:
    """A response with no connection behind it."""
    response = HTTPResponse(_Socket(_on_the_wire(answer)), method=method)  # type: ignore[arg-type]
    response.begin()
    return response


def _on_the_wire(answer: Any) -> Iterator[bytes]:
    headers = {**answer.headers, "transfer-encoding": "chunked"}
    lines = [f"HTTP/1.1 {answer.status} {responses.get(answer.status, '')}"]
    lines += [" ".join(f"{name}: {value}".splitlines()) for name, value in headers.items()]
    yield "\r\n".join([*lines, "", ""]).encode("latin-1", errors="replace")
    with suppress(IncompleteRead):  # The library finds that out by itself.
        for piece in filter(None, served_pieces(answer)):
            yield b"%x\r\n%s\r\n" % (len(piece), piece)
        yield b"0\r\n\r\n"


class _Socket(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._left = pieces, memoryview(b"")

    def makefile(self, mode: str) -> io.BufferedReader[Any]:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(left))
        buffer[:count], self._left = left[:count], left[count:]
        return count
