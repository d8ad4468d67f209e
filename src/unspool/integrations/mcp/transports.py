"""How an MCP client reaches its server. In a replay, that waits until a call goes live."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import anyio

from unspool.adapter import current
from unspool.adapter.clients import JOIN_VARIABLE, expected_connections
from unspool.adapter.storage import aread

Connect = Callable[[], Any]

TRANSPORTS = [
    "mcp.client.stdio:stdio_client",
    "mcp.client.sse:sse_client",
    "mcp.client.streamable_http:streamable_http_client",
]
# Streamable HTTP connects with its first message, and so needs no stand-in.
_CONNECTS_AT_ONCE = ("stdio_client", "sse_client")

# The label of the transport that was just opened, for the session that is made on it.
opened: ContextVar[str | None] = ContextVar("unspool_mcp_transport", default=None)
_addresses: WeakKeyDictionary[Any, dict[str, list[Any]]] = WeakKeyDictionary()


def watch_transport(function: Any) -> None:
    """Frameworks import these functions by name, perhaps before recording began. What all those
    names share is the cell in which `asynccontextmanager` keeps the generator.
    """
    (cell,) = function.__closure__
    cell.cell_contents = _transport(cell.cell_contents)


def _transport(original: Any) -> Any:
    real, signature = asynccontextmanager(original), inspect.signature(original)

    @wraps(original)
    async def transport(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        if (here := current()) is None:
            async with real(*args, **kwargs) as streams:
                yield streams
            return
        given = signature.bind(*args, **kwargs)
        parameter, target = next(iter(given.arguments.items()))
        given.arguments[parameter] = _outside_the_run(target)
        label, streams = _label(here.run, target), None
        async with AsyncExitStack() as stack:

            async def connect() -> None:
                nonlocal streams
                streams = await stack.enter_async_context(
                    _Expected(real(*given.args, **given.kwargs))
                )

            if original.__name__ in _CONNECTS_AT_ONCE:
                await aread("MCP connection", {"server": label}, connect)
            else:
                await connect()
            if streams is None:
                waiting = _on_demand(lambda: real(*given.args, **given.kwargs))
                streams = await stack.enter_async_context(waiting)
            opened.set(label)
            yield streams

    return transport


class _Expected:
    """A transport connects as it opens and as it closes. What runs in between is the program."""

    def __init__(self, transport: Any) -> None:
        self._transport = transport

    async def __aenter__(self) -> Any:
        with expected_connections():
            return await self._transport.__aenter__()

    async def __aexit__(self, *exception: object) -> Any:
        with expected_connections():
            return await self._transport.__aexit__(*exception)


def _outside_the_run(target: Any) -> Any:
    """A replay does not start the server, so its own calls must not be on the tape."""
    if JOIN_VARIABLE not in (getattr(target, "env", None) or ()):
        return target
    env = {name: value for name, value in target.env.items() if name != JOIN_VARIABLE}
    return target.model_copy(update={"env": env})


def _label(run: Any, target: Any) -> str:
    """A name that holds on another machine: no folder, host or port. Namesakes are numbered."""
    if hasattr(target, "command"):
        address = [target.command, *target.args]
        named = (word for word in target.args if not word.startswith("-"))
        name = PurePath(next(named, target.command)).name
    else:
        address, name = [str(target)], urlsplit(str(target)).path or "/"
    namesakes = _addresses.setdefault(run, {}).setdefault(name, [])
    if address not in namesakes:
        namesakes.append(address)
    number = namesakes.index(address) + 1
    return name if number == 1 else f"{name} #{number}"


@asynccontextmanager
async def _on_demand(connect: Connect) -> AsyncIterator[Any]:
    """A pair of streams whose server is started by the first message that is sent."""
    to_client, client_reads = anyio.create_memory_object_stream[Any]()
    client_writes, from_client = anyio.create_memory_object_stream[Any]()

    async def forward(source: Any, sink: Any) -> None:
        async with sink:
            async for message in source:
                await sink.send(message)

    async def serve() -> None:
        async for first in from_client:
            with expected_connections():
                async with connect() as (reads, writes), anyio.create_task_group() as tasks:
                    tasks.start_soon(forward, reads, to_client)
                    await writes.send(first)
                    await forward(from_client, writes)
                    tasks.cancel_scope.cancel()

    with to_client, client_reads, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve)
            with client_writes:
                yield client_reads, client_writes
