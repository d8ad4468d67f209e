"""Connections to the models' hosts, through the proxy and with the certificates that are set."""

from __future__ import annotations

import asyncio
import os
import ssl
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import h11

from unspool.gateway.peer import Headers, Peer
from unspool.gateway.routes import proxy_for

_CA_VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("CODEX_CA_CERTIFICATE", "DENO_CERT"),
)
# Routers forget a quiet connection without telling either end.
_MAX_IDLE_S = 30


class Upstreams:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._idle: dict[str, list[tuple[Peer, float]]] = defaultdict(list)

    async def send(
        self, origin: str, method: bytes, target: str, headers: Headers, body: AsyncIterator[bytes]
    ) -> tuple[Peer, Any]:
        """The connection, and the head of its response. Hand the connection to `release`."""
        parts = urlsplit(origin)
        proxy = proxy_for(parts, self._env)
        headers = [(b"Host", parts.netloc.encode("idna")), *headers]
        if proxy and parts.scheme == "http":
            target, headers = origin + target, headers + _credentials(proxy)
        peer = self._reuse(origin) or await self._connect(parts, proxy)
        try:
            head = h11.Request(method=method, target=target, headers=headers)
            peer.send(head, h11.Data(await anext(body, b"")))
            with suppress(ConnectionError):  # It may have refused the request, and said why.
                async for piece in body:
                    await peer.writer.drain()
                    peer.send(h11.Data(piece))
                peer.send(h11.EndOfMessage())
            return peer, await _head_from(peer)
        except BaseException:
            peer.writer.transport.abort()
            raise

    def release(self, origin: str, peer: Peer) -> None:
        if peer.start_next():
            self._idle[origin].append((peer, time.monotonic()))
        else:
            peer.writer.transport.abort()

    def close(self) -> None:
        for peer, _ in (each for idle in self._idle.values() for each in idle):
            peer.writer.transport.abort()

    def _reuse(self, origin: str) -> Peer | None:
        while self._idle[origin]:
            peer, since = self._idle[origin].pop()
            is_open = not (peer.reader.at_eof() or peer.writer.is_closing())
            if is_open and time.monotonic() - since < _MAX_IDLE_S:
                return peer
            peer.writer.transport.abort()
        return None

    async def _connect(self, origin: SplitResult, proxy: SplitResult | None) -> Peer:
        first = proxy or origin
        tls = self._tls if first.scheme == "https" else None
        reader, writer = await asyncio.open_connection(first.hostname, _port_of(first), ssl=tls)
        if proxy and origin.scheme == "https":
            try:
                await _tunnel(Peer(h11.CLIENT, reader, writer), origin, proxy)
                await writer.start_tls(self._tls, server_hostname=origin.hostname)
            except BaseException:
                writer.transport.abort()
                raise
        return Peer(h11.CLIENT, reader, writer)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for path in filter(None, map(self._env.get, _CA_VARIABLES)):
            if os.path.isfile(path):
                context.load_verify_locations(path)
        return context


def _port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _credentials(proxy: SplitResult) -> Headers:
    pair = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return [(b"Proxy-Authorization", b"Basic " + b64encode(pair))] if proxy.username else []


async def _tunnel(peer: Peer, origin: SplitResult, proxy: SplitResult) -> None:
    target = origin.netloc if origin.port else f"{origin.netloc}:443"
    headers = [(b"Host", target.encode()), *_credentials(proxy)]
    peer.send(h11.Request(method="CONNECT", target=target, headers=headers), h11.EndOfMessage())
    if (status := (await _head_from(peer)).status_code) // 100 != 2:
        raise ConnectionError(f"the proxy answered with HTTP {status}")


async def _head_from(peer: Peer) -> Any:
    while True:
        head = await peer.receive()
        if isinstance(head, h11.ConnectionClosed):
            raise ConnectionError("the connection was closed before an answer came")
        if isinstance(head, h11.Response) or head.status_code == 101:
            return head
