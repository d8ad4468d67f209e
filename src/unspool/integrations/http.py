"""Model calls through `httpx` and `httpx2`, on which the OpenAI and Anthropic clients are built."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache, partial
from typing import Any

from unspool.integrations import exchanges
from unspool.integrations.exchanges import Exchange
from unspool.integrations.patching import wrap
from unspool.playback import network
from unspool.playback.boundary import Active
from unspool.recorder import process
from unspool.recorder.faults import shielded

_TRACE_UPLOAD = "/traces/ingest"


def install() -> None:
    for name in ("httpx", "httpx2"):
        if hasattr(library := sys.modules.get(name), "AsyncClient"):
            for client in (library.Client, library.AsyncClient):  # type: ignore[union-attr]
                wrap(client, "_transport_for_url", _watching(library))


def _watching(library: Any) -> Any:
    def make_wrapper(original: Any) -> Any:
        return lambda self, url: _Transport(library, original(self, url))

    return make_wrapper


class _Transport:
    def __init__(self, library: Any, inner: Any) -> None:
        self._library, self._inner = library, inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def handle_request(self, request: Any) -> Any:
        if (exchange := self._begin(request)) is None:
            return self._other(request) or self._inner.handle_request(request)
        try:
            if answer := exchange.answer():
                answer.wait()
                response = self._served(answer)
            else:
                with network.accounted_for():
                    response = self._inner.handle_request(request)
        except BaseException as error:
            exchange.close(error)
            raise
        return self._tapped(response, exchange)

    async def handle_async_request(self, request: Any) -> Any:
        if (exchange := self._begin(request)) is None:
            return self._other(request) or await self._inner.handle_async_request(request)
        try:
            if answer := exchange.answer():
                await answer.await_turn()
                response = self._served(answer)
            else:
                with network.accounted_for():
                    response = await self._inner.handle_async_request(request)
        except BaseException as error:
            exchange.close(error)
            raise
        return self._tapped(response, exchange)

    def _begin(self, request: Any) -> Exchange | None:
        # A transport that sends through a client of its own has been seen already.
        if request.method != "POST" or not hasattr(request, "_content") or network.in_model_call():
            return None
        url = request.url
        return exchanges.begin(url.netloc.decode(), url.path, request.content)

    def _other(self, request: Any) -> Any:
        """A request that is no model call. Gives a response where it must not be sent."""
        url = request.url
        if url.path.endswith(_TRACE_UPLOAD):
            dropped = Active.player is not None or not process.settings().upload
            return self._library.Response(204) if dropped else None
        # An open connection is used again without a word to the socket module.
        if type(self._inner).__name__.endswith("HTTPTransport"):
            network.using(url.host, url.port or (443 if url.scheme == "https" else 80))
        return None

    def _served(self, answer: Any) -> Any:
        answer.raise_if_unanswered()
        stream = _stream_types(self._library)[1](answer)
        return self._library.Response(answer.status, headers=answer.headers, stream=stream)

    def _tapped(self, response: Any, exchange: Exchange) -> Any:
        exchange.respond(response.status_code, response.headers)
        if hasattr(response, "_content"):  # A transport that answers from memory.
            exchange.feed(response.content)
            exchange.close(exhausted=True)
            return response
        with shielded("recording a model's answer"):
            decoder = None
            if encoding := response.headers.get("content-encoding"):
                headers = {"content-encoding": encoding}
                blank = self._library.Response(200, headers=headers, stream=response.stream)
                decoder = blank._get_content_decoder()
            response.stream = _stream_types(self._library)[0](response.stream, exchange, decoder)
        return response


class _Tap:
    """Hands each piece on as it comes, and never reads ahead."""

    def __init__(self, inner: Any, exchange: Exchange, decoder: Any) -> None:
        self._inner, self._exchange, self._decoder = inner, exchange, decoder

    def _feed(self, raw: bytes | None) -> None:
        with shielded("recording a model's answer"):
            if self._decoder is None:
                decoded: Any = raw or b""
            else:
                decoded = self._decoder.flush() if raw is None else self._decoder.decode(raw)
            for piece in [decoded] if isinstance(decoded, bytes) else decoded:
                self._exchange.feed(piece)
        if raw is None:
            self._exchange.close(exhausted=True)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for raw in self._inner:
                self._feed(raw)
                yield raw
        except BaseException as error:
            self._exchange.close(error)
            raise
        self._feed(None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for raw in self._inner:
                self._feed(raw)
                yield raw
        except BaseException as error:
            self._exchange.close(error)
            raise
        self._feed(None)

    def close(self) -> None:
        self._exchange.close()
        self._inner.close()

    async def aclose(self) -> None:
        self._exchange.close()
        await self._inner.aclose()

    def __del__(self) -> None:
        self._exchange.close()


class _Served:
    def __init__(self, answer: Any) -> None:
        self._answer = answer

    def __iter__(self) -> Iterator[bytes]:
        yield from self._answer.pieces()
        self._answer.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self._answer.pieces():
            yield piece
        await self._answer.afinish()


@cache
def _stream_types(library: Any) -> tuple[Any, Any]:
    """Each library asserts that a stream is of its own classes."""
    bases = (library.SyncByteStream, library.AsyncByteStream)
    make = partial(type, "ByteStream")
    return make((_Tap, *bases), {}), make((_Served, *bases), {})
