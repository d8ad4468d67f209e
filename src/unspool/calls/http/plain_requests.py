"""The exchange of a request that is no model call: always a row, and for some hosts taped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from unspool.calls import network
from unspool.calls.http.exchanges import Exchange, Failure, TapedExchange, http_failure
from unspool.calls.http.request import Request
from unspool.calls.outside import Active
from unspool.model.keys import Attr
from unspool.providers import unknown
from unspool.providers.framings import SSE, Framing, framing_of
from unspool.recorder.branches import branch_name
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.recorder.start import start
from unspool.values.exceptions import describe, status_of

_FIRST_ERROR = 400
_LONGEST_QUESTION = 20_000
# Credentials, and what describes the connection rather than the answer.
_DROPPED_HEADERS = re.compile(
    r".*(cookie|auth|(?<!ratelimit-)(?<!remaining-)token$|key|secret|signature|session).*"
    r"|content-(length|encoding)|transfer-encoding|connection|keep-alive"
)


def row_for(request: Request, parent: OpenSpan, *, after_reply: bool) -> OpenSpan | None:
    hidden = parent.private or not parent.run.settings.content
    attrs: dict[str, Any] = {
        Attr.METHOD: request.method,
        Attr.HOST: request.host,
        Attr.PATH: request.path,
    }
    attrs |= {Attr.AFTER_REPLY: True} if after_reply else {}
    name = f"{request.method} {request.host}{'' if hidden else request.path}"
    return start("http", name, attrs=attrs, parent=parent)


def note_in_tool(request: Request, span: OpenSpan) -> None:
    """Of a tool's own requests, only whether they read or write is kept. An eval goes by that."""
    from unspool.model.verbs import effect_of_request  # Its patterns would slow every start.

    known = span.attrs.get(Attr.REQUESTS, [])
    if "writes" not in known and not span.private:
        is_short = request.method == "POST" and len(request.json_content) < _LONGEST_QUESTION
        effect = effect_of_request(request.method, request.path, is_short and request.value)
        is_mcp = "mcp-session-id" in request.headers  # Its verbs open and close the session.
        if (word := "unknown" if is_mcp or not effect else effect) not in known:
            span.update(attrs={Attr.REQUESTS: [*known, word]})


@contextmanager
def _guarded(request: Request) -> Iterator[None]:
    with network.one_request():
        # An open connection is used again without a word to the socket module.
        if request.connects:
            network.using(request.hostname, request.port)
        yield


class NotedExchange(Exchange):
    """Keeps the status and the time until it came. A replay's guard decides whether it is sent."""

    _status = 0

    def answer(self) -> Any:
        player = Active.player
        return player and player.failure_of(self.span, unknown.WIRE, _place_of(self.request))

    def sending(self) -> AbstractContextManager[None]:
        return _guarded(self.request)

    def respond(self, status: int, headers: Any, *, decoded: bool = False) -> None:
        self._status = status
        self.close(exhausted=True)

    def _end(self, error: BaseException | None, exhausted: bool) -> None:
        code = self._status or getattr(error, "status", 0)  # aiohttp may raise for a status.
        if not code or not isinstance(code, int):
            failed = error is not None and status_of(error) == "failed"
            # The text of a client's error repeats the address, with its query.
            stated = {"type": describe(error)["type"]} if error and failed else None
            if isinstance(error, Exception) and not self.request.has_query:
                self._keep_failure(error)
            return self.span.end(error=stated, status=status_of(error) if error else "cancelled")
        failure = http_failure(code, "") if code >= _FIRST_ERROR else None
        self.span.end(error=failure, attrs={Attr.STATUS: code})

    def _keep_failure(self, error: Exception) -> None:
        """A program that did without this host then can do so again."""
        with shielded("recording a request"):
            self.span.update(attrs={Attr.FAILURE_ONLY: True})
            self.span.write(
                "request", data=_place_of(self.request), branch=branch_name(self.span.run)
            )
            self.span.write("response", data={"error": describe(error)})


def _place_of(request: Request) -> dict[str, Any]:
    return {"api": "http", "method": request.method, "host": request.host, "path": request.path}


class PlainExchange(TapedExchange):
    def __init__(self, span: OpenSpan, request: Request, to_model_host: bool) -> None:
        sent = {"model_host": to_model_host, "query": request.query, "body": request.value}
        super().__init__(span, request, unknown.WIRE, _place_of(request) | sent)

    def answer(self) -> Any:
        return Active.player.http(self.span, self.wire, self._sent) if Active.player else None

    def sending(self) -> AbstractContextManager[None]:
        # A fork may call the model's host. Any other needs leave, as if it were not taped.
        if Active.player is None or (self._sent["model_host"] and Active.player.forked):
            return network.accounted_for()
        return _guarded(self.request)

    def _keeps_header(self, name: str) -> bool:
        return not _DROPPED_HEADERS.fullmatch(name)

    def _framing(self, content_type: str) -> Framing | None:
        return SSE if framing_of(content_type) is SSE else None

    def _failure(self, body: Any) -> Failure | None:
        code = self._response.get("status", 0)
        return http_failure(code, body) if code >= _FIRST_ERROR else None

    def _conclude(self, failure: Failure | None, status: str | None) -> None:
        code = self._response.get("status")
        # Many programs look at the status alone, which is no cancelling.
        status = None if code and status == "cancelled" else status
        self.span.end(error=failure, status=status, attrs={Attr.STATUS: code} if code else None)
