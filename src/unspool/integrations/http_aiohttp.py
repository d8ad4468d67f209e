"""Model calls through `aiohttp`, which google-genai prefers for its async client."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from http.client import responses
from typing import Any

import aiohttp
import msgspec
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from unspool.integrations import exchanges
from unspool.integrations.exchanges import Exchange
from unspool.integrations.patching import wrap
from unspool.playback import network
from unspool.providers import wire_for
from unspool.recorder.faults import shielded

_BUFFER_BYTES = 2**16


def install() -> None:
    wrap(aiohttp.ClientSession, "_request", _request)


def _request(original: Any) -> Any:
    async def request(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        if (exchange := _begin(method, str_or_url, options)) is None:
            return await original(session, method, str_or_url, **options)
        try:
            if answer := exchange.answer():
                await answer.await_turn()
                answer.raise_if_unanswered()
                response = _Served(URL(str_or_url), answer)
                pieces = _served_pieces(answer)
            else:
                with network.accounted_for():
                    response = await original(session, method, str_or_url, **options)
                pieces = response.content.iter_any()
        except BaseException as error:
            exchange.close(error)
            raise
        exchange.respond(response.status, response.headers)
        response.content = _Tap(pieces, exchange)
        return response

    return request


def _begin(method: str, address: Any, options: dict[str, Any]) -> Exchange | None:
    # LiteLLM sends through aiohttp from inside httpx, where the call has been seen already.
    if method.upper() != "POST" or network.in_model_call():
        return None
    with shielded("recording a model request"):
        if wire_for((url := URL(address)).path):
            body = options.get("data") or msgspec.json.encode(options.get("json"))
            if isinstance(body := body.encode() if isinstance(body, str) else body, bytes):
                return exchanges.begin(url.host_port_subcomponent or "", url.path, body)
    return None


async def _served_pieces(answer: Any) -> AsyncIterator[bytes]:
    for piece in answer.pieces():
        yield piece
    await answer.afinish()


class _Served(aiohttp.ClientResponse):
    """A response with no connection behind it."""

    def __init__(self, url: URL, answer: Any) -> None:
        self.method, self._url, self._real_url = "POST", url, url
        self.status, self.reason = answer.status, responses.get(answer.status, "")
        self._headers = CIMultiDictProxy(CIMultiDict(answer.headers))
        self._request_info = aiohttp.RequestInfo(url, "POST", CIMultiDictProxy(CIMultiDict()), url)
        self._loop, self._cache, self._traces = asyncio.get_running_loop(), {}, []


class _NoFlowControl:
    """The reader beneath a tap is the one that slows the connection down."""

    _reading_paused = False

    def pause_reading(self, *args: Any, **kwargs: Any) -> None:
        pass

    resume_reading = pause_reading


class _Tap(aiohttp.StreamReader):
    """Takes the next piece only when the program waits for one."""

    def __init__(self, pieces: AsyncIterator[bytes], exchange: Exchange) -> None:
        super().__init__(_NoFlowControl(), _BUFFER_BYTES)  # type: ignore[arg-type]
        self._pieces, self._exchange = pieces, exchange

    async def _wait(self, func_name: str) -> None:
        try:
            while not (piece := await anext(self._pieces)):
                pass
        except StopAsyncIteration:
            self._exchange.close(exhausted=True)
            return self.feed_eof()
        except BaseException as error:
            self._exchange.close(error)
            raise
        self._exchange.feed(piece)
        self.feed_data(piece)

    def set_exception(self, *args: Any, **kwargs: Any) -> None:
        """This is how a response tells its reader that it was closed."""
        self._exchange.close()
        super().set_exception(*args, **kwargs)

    def __del__(self) -> None:
        self._exchange.close()
