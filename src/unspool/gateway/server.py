"""The gateway's server. It runs until `stop`, on a loop of its own."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from hmac import compare_digest

import h11

from unspool.calls.http.gateway_link import Link
from unspool.gateway.peer import Peer
from unspool.gateway.relay import Relay, refuse
from unspool.gateway.upstreams import Upstreams
from unspool.recorder.current import inside
from unspool.recorder.spans import OpenSpan

_IN_USE_S = 2


class _ClientReader(asyncio.StreamReader):
    """A client that hangs up cancels its call, also while nothing reads from it."""

    task: asyncio.Task[None] | None = None

    def feed_eof(self) -> None:
        super().feed_eof()
        self._cancel()

    def set_exception(self, exc: BaseException) -> None:
        super().feed_eof()
        self._cancel()

    def _cancel(self) -> None:
        if self.task is not None:
            task, self.task = self.task, None
            task.cancel()


class Gateway:
    """`parent_at(place)` gives the span below which a call goes. `env` has the proxy and CA."""

    def __init__(
        self,
        listener: socket.socket,
        link: Link,
        env: Mapping[str, str],
        parent_at: Callable[[str], OpenSpan | None],
    ) -> None:
        self._listener, self._link, self._parent_at = listener, link, parent_at
        self._upstreams = Upstreams(env)
        self._loop = asyncio.SelectorEventLoop()
        self._stopped = asyncio.Event()
        self._records = True

    def serve(
        self,
        *,
        beside: AbstractAsyncContextManager[None] | None = None,
        is_used: Callable[[], bool] = lambda: False,
        on_recorded: Callable[[], None] = lambda: None,
    ) -> None:
        """`beside` lasts until `stop`. After that, calls are only passed on, while it `is_used`."""
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            server = runner.run(self._record(beside or nullcontext()))
            if is_used():
                on_recorded()
                runner.run(self._pass_on(is_used))
            server.close()
            self._upstreams.close()
        on_recorded()

    def stop(self) -> None:
        """From any thread. Calls that are under way end as cancelled."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stopped.set)

    async def _record(self, beside: AbstractAsyncContextManager[None]) -> asyncio.Server:
        def protocol() -> asyncio.Protocol:
            return asyncio.StreamReaderProtocol(_ClientReader(), self._connection)

        server = await self._loop.create_server(protocol, sock=self._listener, backlog=1024)
        async with beside:
            await self._stopped.wait()
        return server

    async def _pass_on(self, is_used: Callable[[], bool]) -> None:
        self._records = False
        while await asyncio.to_thread(is_used):
            await asyncio.sleep(_IN_USE_S)

    async def _connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        assert isinstance(reader, _ClientReader)
        reader.task = asyncio.current_task()
        # asyncio does this only for sockets that were made with TCP named as their protocol.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = Peer(h11.SERVER, reader, writer)
        try:
            with suppress(h11.ProtocolError, OSError, asyncio.CancelledError):
                while isinstance(head := await client.receive(), h11.Request):
                    await self._answer(client, head)
                    if not client.start_next():
                        break
        finally:
            reader.task = None
            writer.close()

    async def _answer(self, client: Peer, head: h11.Request) -> None:
        link = self._link
        url = f"http://{link.host}{head.target.decode('latin-1')}"
        is_ours = compare_digest(url[: len(link.base)].encode(), link.base.encode())
        if not is_ours or (found := link.split(url)) is None:
            return refuse(client, 404, "there is nothing at this address")
        route, place, rest = found
        with inside(self._parent_at(place)):
            await Relay(client, head, route, rest, link, self._upstreams).run(self._records)
