"""One HTTP exchange with a model, whichever library carries it: requests in, run lines out."""

from __future__ import annotations

import atexit
import os
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

import msgspec

from unspool.playback.boundary import Active
from unspool.providers import sse, wire_for
from unspool.providers.loose import parsed
from unspool.providers.wire import Frame, Wire
from unspool.recorder.current import current
from unspool.recorder.exceptions import describe, status_of
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, start
from unspool.recorder.streams import StreamWriter

_MODEL_FIELDS = {"model", "messages", "input", "prompt", "contents", "content", "requests"}
_KEPT_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry", "location")
_KEPT_HEADERS += ("x-request-id", "request-id")  # type: ignore[assignment]


class ClientCall:
    """One call of an SDK, which may make several attempts, and raises its own error at the end."""

    failed: Exchange | None = None

    def finish(self, error: BaseException | None) -> None:
        if self.failed is not None:
            self.failed.span.end(error=error or self.failed.failure)


client_call: ContextVar[ClientCall | None] = ContextVar("unspool_client_call", default=None)
_open: WeakSet[Exchange] = WeakSet()


def begin(host: str, path: str, content: bytes) -> Exchange | None:
    """For a POST. None if it is no model call, or nothing is being recorded."""
    with shielded("recording a model request"):
        wire = wire_for(path)
        body = parsed(content.decode(errors="replace")) if wire else None
        if wire and isinstance(body, dict) and not _MODEL_FIELDS.isdisjoint(body):
            path = path.partition("?")[0]  # A query may hold a key.
            if span := _span_for(wire, path, body, hash(content)):
                return Exchange(span, wire, host, path, body)
    return None


def _span_for(wire: Wire, path: str, body: dict[str, Any], digest: int) -> OpenSpan | None:
    here, call = current(), client_call.get()
    if call and call.failed:
        return _retried(call.failed.span)
    if here is not None:
        if here.kind == "model" and "attempts" not in here.memo:
            here.memo["digest"] = digest
            return here
        last = here if here.kind == "model" else here.memo.pop("failed call", None)
        if last and "failure" in last.memo and last.memo["digest"] == digest and last.reopen():
            return _retried(last)
    model = body.get("model")
    name = model if isinstance(model, str) else wire.read_request(body, path).model or wire.name
    for_storage = here is not None and "storage" in here.memo
    if span := start("model", name, attrs={"for_storage": True} if for_storage else None):
        span.memo.update(digest=digest, ours=True)
        if here is not None and here.kind == "model":
            here.memo["wraps a call"] = True
    return span


def _retried(span: OpenSpan) -> OpenSpan:
    failure = span.memo.pop("failure")
    data = {
        "attempt": span.memo["attempts"],
        "error": f"{failure['type']}: {failure.get('message')}",
    }
    span.note("retry", data | {"status": failure.get("status")})
    return span


class Exchange:
    """Call `respond`, then `feed` with decoded bytes, then `close`. Only `answer` ever raises."""

    def __init__(self, span: OpenSpan, wire: Wire, host: str, path: str, body: Any) -> None:
        self.span, self.wire = span, wire
        self.failure: dict[str, Any] | None = None
        self._call, self._pid = client_call.get(), os.getpid()
        self._hidden = span.private or not span.run.settings.content
        self._response: dict[str, Any] = {}
        self._pieces: list[bytes] = []
        self._frames: list[Frame] = []
        self._stream: StreamWriter | None = None
        self._complete = self._closed = False
        self._requested = span.run.now()
        self._streams = body.get("stream") is True
        self._request = {"api": wire.name, "host": host, "path": path, "body": body}
        if self._call:
            self._call.failed = None
        span.memo["attempts"] = span.memo.get("attempts", 0) + 1
        span.write("request", data=self._request)
        if self._hidden and isinstance(body.get("model"), str):
            span.update(name=body["model"])
        _open.add(self)

    def answer(self) -> Any:
        """In a replay, the `HttpAnswer` to give in place of the server's. None means: send it."""
        request, self._request = self._request, {}
        return Active.player.model(self.span, self.wire, request) if Active.player else None

    def respond(self, status: int, headers: Any) -> None:
        with shielded("recording a model's answer"):
            kept = {name: headers[name] for name in _KEPT_HEADERS if name in headers}
            self._response = {"status": status, "headers": kept}
            kind = kept.get("content-type", "").lower()
            if status < 300 and ("event-stream" in kind or (self._streams and "json" not in kind)):
                self._decoder = sse.Decoder()
                self._stream = StreamWriter(self.span, self.wire, self._requested)
                self.span.write("response", data=self._response | {"stream": True})

    def feed(self, data: bytes) -> None:
        with shielded("recording a model's answer"):
            if self._stream is None:
                self._pieces.append(data)
            else:
                self._add(self._stream, self._decoder.feed(data))
        # Nothing follows Anthropic's last event, and some clients neither read on nor close.
        if self._complete and self.wire.provider == "anthropic":
            self.close()

    def _add(self, stream: StreamWriter, frames: list[Frame]) -> None:
        for frame in frames:
            self._complete = self._complete or self.wire.is_last(frame)
            stream.add(frame)
        if self._hidden:
            self._frames += frames

    def close(self, error: BaseException | None = None, *, exhausted: bool = False) -> None:
        """The first call counts. With neither argument, the program let go of the answer."""
        if self._closed or self._pid != os.getpid():
            return
        self._closed = True
        _open.discard(self)
        status: str | None = None
        with shielded("recording a model's answer"):
            status = self._write_end(error, exhausted)
        span = self.span
        if self.failure:
            span.memo["failure"] = self.failure
        if not span.memo.get("ours"):
            return
        if self.failure and span.parent is not None:
            span.parent.memo["failed call"] = span
        if self.failure and self._call and self._call is client_call.get():
            self._call.failed = self
        else:
            span.end(error=self.failure, status=status)

    def _write_end(self, error: BaseException | None, exhausted: bool) -> str | None:
        span, code, body = self.span, self._response.get("status", 0), None
        if self._stream is not None:
            self._add(self._stream, self._decoder.finish() if exhausted else [])
            self._stream.flush(final=True)
        elif self._response and (exhausted or code >= 300):
            body = parsed(b"".join(self._pieces).decode(errors="replace"))
            span.write("response", data=self._response | {"body": body})
        self._pieces = []
        if self._hidden:
            self._keep_figures(body)
        if error is not None and status_of(error) == "failed":
            self.failure = describe(error)
            span.write("response", data={"error": self.failure})
        elif code >= 300:
            message = self.wire.read_response(body).error or str(body or "")[:500]
            self.failure = {"type": f"HTTP {code}", "message": message, "status": code}
        elif not exhausted and not self._complete:
            span.memo["abandoned"] = True
            span.write("response", data={"abandoned": True})
            return status_of(error) if error is not None else "cancelled"
        return None

    def _keep_figures(self, body: Any) -> None:
        """With no bodies on disk, the tokens have to be read here."""
        stream, wire = self._stream, self.wire
        reply = wire.read_stream(self._frames) if stream else wire.read_response(body)
        figures = {
            "model": reply.model,
            "provider": wire.provider,
            "usage": msgspec.to_builtins(reply.usage),
            "finish_reason": reply.finish_reason,
            "streamed": stream is not None,
            "first_token_s": stream and stream.first_token_s,
        }
        self.span.update(attrs={name: value for name, value in figures.items() if value})


@atexit.register
def _close_what_is_open() -> None:
    for exchange in list(_open):
        exchange.close()
