"""One HTTP exchange, whichever library carries it: the request and the answer in, run lines out."""

from __future__ import annotations

import atexit
import os
from contextlib import AbstractContextManager
from typing import Any
from weakref import WeakSet

from unspool.calls import network
from unspool.calls.http import bodies
from unspool.calls.http.request import Request, lowered
from unspool.providers.framings import Decoder, Framing
from unspool.providers.json_layout import layout_of
from unspool.providers.wire import Frame, Wire
from unspool.recorder.faults import shielded, warn_once
from unspool.recorder.spans import OpenSpan
from unspool.recorder.strands import branch_and_strand
from unspool.recorder.streams import StreamWriter
from unspool.values.exceptions import describe, status_of

Failure = dict[str, Any]

_open: WeakSet[Exchange] = WeakSet()


class Exchange:
    """Call `answer`. If that gives none, send the request inside `sending()`. Either way, call
    `respond`, then `feed` with each piece of the body, then `close`. Only a replay's ever raise.

    Where `keeps_body` is false, the exchange is over with `respond`.
    """

    keeps_body = False

    def __init__(self, span: OpenSpan, request: Request) -> None:
        self.span, self.request = span, request
        self._pid, self._closed = os.getpid(), False
        _open.add(self)

    def answer(self) -> Any:
        """In a replay, the `HttpAnswer` to give in place of the server's. None means: send it."""
        return None

    def sending(self) -> AbstractContextManager[None]:
        raise NotImplementedError

    def respond(self, status: int, headers: Any, *, decoded: bool = False) -> None:
        """With `decoded`, the pieces come without the compression that the headers state."""
        raise NotImplementedError

    def feed(self, data: bytes) -> None:
        pass

    def close(self, error: BaseException | None = None, *, exhausted: bool = False) -> None:
        """The first call counts. With neither argument, the program let go of the answer."""
        if not self._closed and self._pid == os.getpid():
            self._closed = True
            _open.discard(self)
            self._end(error, exhausted)

    def _end(self, error: BaseException | None, exhausted: bool) -> None:
        raise NotImplementedError


class TapedExchange(Exchange):
    """Keeps the request and the answer, so that a replay can serve it."""

    keeps_body = True

    def __init__(self, span: OpenSpan, request: Request, wire: Wire, sent: dict[str, Any]) -> None:
        super().__init__(span, request)
        self.wire, self._sent = wire, sent
        self._response: dict[str, Any] = {}
        self._decompress: bodies.Decompress | None = None
        self._pieces: list[bytes] = []
        self._size = 0
        self._stream: StreamWriter | None = None
        self._decoder: Decoder | None = None
        self._frames: list[Frame] = []
        self._complete = self._is_cut = self._keeps_frames = False
        self._requested = span.run.now()
        span.attempts += 1
        branch, strand = branch_and_strand(span)
        marks = {"cut": request.is_cut, "branch": branch, "strand": strand}
        span.write("request", data=sent, **{name: mark for name, mark in marks.items() if mark})

    def sending(self) -> AbstractContextManager[None]:
        return network.accounted_for()

    def respond(self, status: int, headers: Any, *, decoded: bool = False) -> None:
        with shielded("recording an answer"):
            headers = lowered(headers)
            kept = {name: headers[name] for name in filter(self._keeps_header, headers)}
            self._response = {"status": status, "headers": kept}
            if status < 300 and (framing := self._framing(headers.get("content-type", ""))):
                self._decoder = framing.decoder()
                self._stream = StreamWriter(self.span, self.wire, self._requested)
                self.span.write("response", data=self._response | {"stream": True})
            coding = "" if decoded else headers.get("content-encoding", "")
            self._decompress = bodies.decompressor_for(coding)

    def feed(self, data: bytes) -> None:
        if self._closed or self._is_cut:
            return
        self._is_cut = True  # It stays so if anything fails: a replay must not serve a part.
        if self._decompress is None:
            return
        try:
            data = self._decompress(data)
            self._size += len(data)
            if self._size > bodies.MAX_BODY_BYTES:
                return self._pieces.clear()
            if self._decoder is None:
                self._pieces.append(data)
            elif frames := self._decoder.feed(data):
                self._add(frames)
            self._is_cut = False
        except Exception as error:
            warn_once("failed while recording an answer; the program is unaffected", error)

    def _add(self, frames: list[Frame]) -> None:
        assert self._stream is not None
        self._stream.add(frames)
        self._complete = self._stream.is_complete
        if self._keeps_frames:
            self._frames += frames

    def _end(self, error: BaseException | None, exhausted: bool) -> None:
        failure, status = None, None
        with shielded("recording an answer"):
            body = self._write_rest(exhausted)
            if error is not None and status_of(error) == "failed":
                failure = describe(error)
                self.span.write("response", data={"error": failure})
            elif not (failure := self._failure(body)) and not (exhausted or self._complete):
                self.span.write("response", data={"abandoned": True})
                status = "cancelled" if error is None else status_of(error)
            self._ended_with(body)
        self._conclude(failure, status)

    def _write_rest(self, exhausted: bool) -> Any:
        """Gives the body, where the answer is no stream."""
        content, self._pieces, body = b"".join(self._pieces), [], None
        if self._stream is not None and self._decoder is not None:
            self._add(self._decoder.finish() if exhausted else [])
            self._stream.flush(final=True)
        elif self._response and not self._is_cut:
            body = bodies.value_of(content)
            is_json = "json" in self._response["headers"].get("content-type", "")
            if is_json and not exhausted and isinstance(body, str):
                body = ""  # The fields of half a document cannot be masked by their names.
            layout = layout_of(content) if isinstance(body, dict | list) else None
            kept = {"body": body, "layout": layout} if layout else {"body": body}
            self.span.write("response", data=self._response | kept)
        if self._is_cut:
            self.span.write("response", data=self._response | {"cut": True}, cut=True)
        return body

    def _keeps_header(self, name: str) -> bool:
        raise NotImplementedError

    def _framing(self, content_type: str) -> Framing | None:
        """None where the body is kept whole."""
        raise NotImplementedError

    def _failure(self, body: Any) -> Failure | None:
        """What the status says went wrong."""
        raise NotImplementedError

    def _ended_with(self, body: Any) -> None:
        pass

    def _conclude(self, failure: Failure | None, status: str | None) -> None:
        raise NotImplementedError


def http_failure(code: int, message: Any) -> Failure:
    text = message[:500] if isinstance(message, bytes) else message
    return {"type": f"HTTP {code}", "message": str(text or "")[:500], "status": code}


@atexit.register
def _close_what_is_open() -> None:
    for exchange in list(_open):
        exchange.close()
