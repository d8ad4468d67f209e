"""Requests through `httpx` and `httpx2`, on which the OpenAI and Anthropic clients are built."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache, partial
from typing import Any

from unspool.calls import network
from unspool.calls.http import transport, unseen
from unspool.calls.http.bodies import MAX_BODY_BYTES
from unspool.calls.http.changed_calls import changed, without_length
from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.routing import begin_in_process
from unspool.calls.outside import Active
from unspool.hooks.hook import Custom
from unspool.providers import wire_for
from unspool.providers.hosts import TRACE_UPLOAD
from unspool.recorder import process

# These call an app in this process. That is the program's own code, which a replay runs again.
_APP_TRANSPORTS = ("ASGITransport", "WSGITransport", "TestClientTransport")


def _watching(name: str, original: Any) -> Any:
    library = sys.modules[name]
    return lambda *args, **kwargs: _Transport(library, original(*args, **kwargs))


class _Transport:
    def __init__(self, library: Any, inner: Any) -> None:
        self._library, self._inner = library, inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def handle_request(self, request: Any) -> Any:
        request = self._changed(request)
        live = partial(self._inner.handle_request, request)
        if (exchange := self._begin(request)) is None:
            return self._other(request) or live()
        return self._tapped(transport.send(exchange, live, self._served), exchange)

    async def handle_async_request(self, request: Any) -> Any:
        request = self._changed(request)
        live = partial(self._inner.handle_async_request, request)
        if (exchange := self._begin(request)) is None:
            return self._other(request) or await live()
        return self._tapped(await transport.asend(exchange, live, self._served), exchange)

    def _changed(self, request: Any) -> Any:
        if Active.player is None:
            return request
        if (new := changed(request.method, str(request.url), partial(_content, request))) is None:
            return request
        options = {"headers": without_length(request.headers), "extensions": request.extensions}
        return self._library.Request(request.method, new[0], content=new[1], **options)

    def _begin(self, request: Any) -> Exchange | None:
        to_own_app, path = type(self._inner).__name__.endswith(_APP_TRANSPORTS), request.url.path
        if path.endswith(TRACE_UPLOAD) or (to_own_app and not wire_for(path, {"messages": []})):
            return None
        body = partial(_content, request)
        url, connects = str(request.url), self._connects()
        return begin_in_process(request.method, url, request.headers.raw, body, connects=connects)

    def _connects(self) -> bool:
        return type(self._inner).__name__.endswith("HTTPTransport")

    def _other(self, request: Any) -> Any:
        """A request that is not recorded. Gives a response where it must not be sent."""
        url = request.url
        unseen.looked_at.set(url.host)
        if url.path.endswith(TRACE_UPLOAD):
            dropped = Active.player is not None or not process.settings().upload
            return self._library.Response(204) if dropped else None
        # An open connection is used again without a word to the socket module.
        if self._connects():
            network.using(url.host, url.port or (443 if url.scheme == "https" else 80))
        return None

    def _served(self, answer: Any) -> Any:
        stream = _stream_types(self._library)[1](answer)
        return self._library.Response(answer.status, headers=answer.headers, stream=stream)

    def _tapped(self, response: Any, exchange: Exchange) -> Any:
        is_read = hasattr(response, "_content")  # By a transport that answers from memory.
        exchange.respond(response.status_code, response.headers.raw, decoded=is_read)
        if is_read:
            exchange.feed(response.content)
            exchange.close(exhausted=True)
        elif exchange.keeps_body:
            response.stream = _stream_types(self._library)[0](response.stream, exchange)
        return response


def _content(request: Any) -> bytes | None:
    """A form with files is read here, once, and then sent from memory."""
    if type(request.stream).__name__ == "MultipartStream":
        size = int(request.headers.get("content-length") or MAX_BODY_BYTES)
        if size < MAX_BODY_BYTES:
            request.read()
    return getattr(request, "_content", None)


class _Tap:
    def __init__(self, inner: Any, exchange: Exchange) -> None:
        self._inner, self._exchange = inner, exchange

    def __iter__(self) -> Iterator[bytes]:
        yield from transport.tapped(self._inner, self._exchange)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return transport.atapped(self._inner, self._exchange)

    def close(self) -> None:
        self._exchange.close()
        self._inner.close()

    async def aclose(self) -> None:
        self._exchange.close()
        await self._inner.aclose()

    def __del__(self) -> None:
        self._exchange.close()


class _Served:
    """As on a socket, a second reader gets only what the first one left. OpenAI's client is one."""

    def __init__(self, answer: Any) -> None:
        self._pieces = transport.served_pieces(answer)
        self._async_pieces = transport.aserved_pieces(answer)

    def __iter__(self) -> Iterator[bytes]:
        return self._pieces

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._async_pieces


@cache
def _stream_types(library: Any) -> tuple[Any, Any]:
    """Each library asserts that a stream is of its own classes."""
    bases = (library.SyncByteStream, library.AsyncByteStream)
    make = partial(type, "ByteStream")
    return make((_Tap, *bases), {}), make((_Served, *bases), {})


def _hooks(library: str) -> list[Custom]:
    targets = [f"{library}:{client}._transport_for_url" for client in ("Client", "AsyncClient")]
    return [Custom(targets, partial(_watching, library), required=True)]


HTTPX, HTTPX2 = _hooks("httpx"), _hooks("httpx2")
