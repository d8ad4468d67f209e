"""Where Node's threads connect."""

from __future__ import annotations

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from unspool.gateway.node.connection import Connection
from unspool.recorder.spans import OpenSpan

_LONGEST_DRAIN_S = 20
# A new connection takes the loop several rounds before its first bytes are read.
_QUIET_ROUNDS = 10


@asynccontextmanager
async def serving_node(listener: socket.socket) -> AsyncIterator[None]:
    """At its end, it takes in all that has been sent so far."""
    spans: dict[str, OpenSpan] = {}
    connections: set[Connection] = set()
    server = await asyncio.get_running_loop().create_unix_server(
        lambda: Connection(spans, connections), sock=listener, backlog=1024
    )
    yield
    seen, deadline = -1, time.monotonic() + _LONGEST_DRAIN_S
    while seen != (seen := Connection.received) and time.monotonic() < deadline:
        for _ in range(_QUIET_ROUNDS):
            await asyncio.sleep(0)
    server.close()
    for connection in list(connections):
        connection.close()
