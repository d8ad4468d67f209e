"""Whether the replayed program itself listens at a place."""

from __future__ import annotations

import os
from typing import Literal

from unspool.calls.places import Place
from unspool.playback.ledger import Ledger, Listening

_LISTEN_STATE = "0A"


def owner_of(place: Place, ledger: Ledger) -> Literal["own", "other", "nobody"]:
    """`nobody` also where that cannot be told, as without /proc."""
    if not place.is_local:
        return "other"
    inodes = None if place.port is None else _inodes_on(place.port, place.datagram)
    ledger.refresh()
    own = ledger.of(Listening)
    if inodes is None:
        if any(listening.key == place.key for listening in own):
            return "own"
        return "other" if place.port is None and os.path.exists(place.host) else "nobody"
    if not inodes:
        return "nobody"
    if not inodes <= {listening.inode for listening in own}:
        return "other"
    ledger.add_once(Listening(0, place.key))  # It may have been tried before it was up.
    return "own"


def _inodes_on(port: int, datagram: bool) -> set[int] | None:
    """The sockets that listen on this port, as Linux lists them."""
    table = "/proc/net/udp" if datagram else "/proc/net/tcp"
    if not os.path.exists(table):
        return None
    found = set()
    for path in filter(os.path.exists, (table, table + "6")):
        with open(path, encoding="ascii") as rows:
            next(rows, None)
            for _, local, _, state, *rest in map(str.split, rows):
                if not datagram and state != _LISTEN_STATE:
                    break  # Listeners come first.
                if local.endswith(f":{port:04X}"):
                    found.add(int(rest[5]))
    return found
