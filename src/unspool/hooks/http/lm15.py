"""Requests through lm15, which speaks HTTP on its own sockets. DSPy calls models with a copy."""

from __future__ import annotations

from functools import partial
from http.client import responses
from typing import Any

from unspool.calls.http import transport
from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.routing import begin_in_process
from unspool.hooks.hook import Custom


def _stream(original: Any) -> Any:
    def stream(self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        live = partial(original, self, request, *args, **kwargs)
        if (exchange := _begin(request)) is None:
            return live()
        kind = original.__globals__["TransportResponse"]
        served = partial(_served, kind, transport.served_pieces, lambda consumed: None)
        return _tapped(transport.send(exchange, live, served), exchange, transport.tapped)

    return stream


def _async_stream(original: Any) -> Any:
    async def stream(self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        live = partial(original, self, request, *args, **kwargs)
        if (exchange := _begin(request)) is None:
            return await live()
        kind = original.__globals__["AsyncTransportResponse"]
        served = partial(_served, kind, transport.aserved_pieces, _release_nothing)
        return _tapped(await transport.asend(exchange, live, served), exchange, transport.atapped)

    return stream


def _begin(request: Any) -> Exchange | None:
    return begin_in_process(request.method, request.url, request.headers, request.body)


async def _release_nothing(consumed: bool) -> None:
    pass


def _served(kind: Any, pieces: Any, release: Any, answer: Any) -> Any:
    return kind(
        status=answer.status,
        reason=responses.get(answer.status, ""),
        headers=list(answer.headers.items()),
        http_version="HTTP/1.1",
        chunks=pieces(answer),
        release=release,
    )


def _tapped(response: Any, exchange: Exchange, tapped: Any) -> Any:
    exchange.respond(response.status, response.headers, decoded=True)
    release = response._release

    def closing(consumed: bool) -> Any:
        exchange.close()
        return release(consumed)

    response._chunks, response._release = tapped(response._chunks, exchange), closing
    return response


def _hooks(package: str) -> list[Custom]:
    return [
        Custom(f"{package}.transports:StdlibTransport.stream", _stream, required=True),
        Custom(
            f"{package}.transports:StdlibAsyncTransport._do_stream", _async_stream, required=True
        ),
    ]


HOOKS, IN_DSPY = _hooks("lm15"), _hooks("dspy._vendor.lm15")
