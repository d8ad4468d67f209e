"""Watch Python's connections: note them while recording, and ask the guard in a replay."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from unspool.calls.callers import calling_line, expected, in_request, sending
from unspool.calls.outside import Active
from unspool.calls.places import Place
from unspool.model.keys import Info
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import MAX_LISTED
from unspool.recorder.spans import in_tool
from unspool.values.objects import is_program_file

__all__ = ["expected", "in_request"]

_OUR_CLIENTS = ("unspool.remote.", "unspool.exporters.")
_MAX_NAMES = 1000
# The name by which an address and port were found, since `connect` sees only those.
_names: dict[tuple[str, int], str] = {}


@contextmanager
def accounted_for() -> Iterator[None]:
    """Around the sending of a request that is being taped."""
    tokens = expected.set(True), sending.set(True)
    try:
        yield
    finally:
        expected.reset(tokens[0])
        sending.reset(tokens[1])


@contextmanager
def one_request() -> Iterator[None]:
    """Around the sending of a request that has its row, and is not taped."""
    token = sending.set(True)
    try:
        yield
    finally:
        sending.reset(token)


def is_programs_own() -> bool:
    """False for a request of unspool's, of an MCP session, or of a library's own affairs."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_program_file(frame.f_code.co_filename):
        if frame.f_globals.get("__name__", "").startswith(_OUR_CLIENTS):
            return False
        frame = frame.f_back
    return not expected.get() and calling_line() is not None


def looking_up(host: Any, port: Any) -> None:
    if Active.player is not None and isinstance(host, str | bytes) and host:
        Active.player.guard.check_lookup(os.fsdecode(host), port)


def looked_up(host: Any, found: Any) -> None:
    """`found` is what `getaddrinfo` or `gethostbyname` gave."""
    if len(_names) > _MAX_NAMES:
        _names.clear()
    if isinstance(host, str | bytes) and isinstance(found, list | str):
        addresses = [(found, 0)] if isinstance(found, str) else [each[4][:2] for each in found]
        _names.update(dict.fromkeys(addresses, os.fsdecode(host)))


def connecting(place: Place) -> None:
    """The program is about to reach this place. A replay raises, unless that is allowed."""
    host = _names.get((place.host, place.port or 0)) or _names.get((place.host, 0), place.host)
    if Active.player is not None:
        Active.player.guard.check(place, host)
    elif not expected.get():
        with shielded("noting a connection"):
            _note(place._replace(host=host).name)


def using(host: str, port: int | None) -> None:
    connecting(Place(host, port or 0))


def listening(inode: int, place: Place | None) -> None:
    """What the program serves itself is not the outside."""
    span = current()
    if Active.player is not None:
        Active.player.guard.note_listener(inode, place)
    elif span and place and not in_tool(span):
        span.run.add_once(Info.LISTENING, place.key)


def _note(host: str) -> None:
    """Keep a connection that no tool covers, so that a replay can say what to add."""
    if (span := current()) is None or in_tool(span):
        return
    noted = span.run.noted.get(Info.CONNECTIONS, ())
    caller = calling_line() if len(noted) < MAX_LISTED else None
    # One request may be seen twice, the second time from a helper task with no line of its own.
    if caller is None or (not caller and any(each["host"] == host for each in noted)):
        return
    found = {"host": host, **caller, **({"protocol": "http"} if in_request() else {})}
    in_child = [above.id for above in span.upwards() if above.kind == "run" and above.id]
    span.run.add_once(Info.CONNECTIONS, found | {"span": in_child[0]} if in_child else found)
