"""Keep a process that only looks at a program's modules from reaching any host."""

from __future__ import annotations

import os
import sys

from unspool.hooks.registry import replay_variables

_NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")


def go_offline(refusal: type[BaseException]) -> None:
    def refuse(event: str, arguments: object) -> None:
        if event in _NETWORK_EVENTS:
            raise refusal

    os.environ.update(replay_variables())
    sys.addaudithook(refuse)
