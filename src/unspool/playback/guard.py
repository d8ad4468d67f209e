"""Python's guard: in a replay, block each connection that was not allowed, and name its line.

Where there is a seal, that stands behind it, and learns from the ledger what was let through.
"""

from __future__ import annotations

import os
import shlex
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from unspool.calls.callers import calling_line, expected, in_request
from unspool.calls.places import Place, is_address, is_allowed
from unspool.model.mismatch import Mismatch, Reach
from unspool.playback.ledger import (
    Blocked,
    Calling,
    Connected,
    Dropped,
    Listening,
    LiveBegan,
    LiveEnded,
    Permitted,
    RanLive,
    Warned,
)
from unspool.playback.own_servers import owner_of
from unspool.playback.state import ReplayState
from unspool.recorder.current import current
from unspool.recorder.runs import new_id
from unspool.recorder.spans import OpenSpan

# How long a program may keep trying a port on which its own server is not up yet.
SERVER_START_S = 30


class Guard:
    """`old_connections` are those that were open before the replay, by their socket's inode."""

    def __init__(self, player: ReplayState) -> None:
        self._player, self._ledger = player, player.ledger
        self.old_connections: dict[int, Place] = {}
        self.has_children = False
        self._threads_before = set(threading.enumerate())
        self._live_calls: dict[str, str] = {}
        self._first_tried: dict[str, float] = {}

    def open_for(self, span: OpenSpan) -> None:
        """This call runs live. If it is a tool, the seal must let it out until it ends."""
        if span.id not in self._live_calls:
            number = self._live_calls[span.id] = new_id()
            self._ledger.add(LiveBegan(number, os.getpid(), span.kind not in ("model", "http")))

    def expect(self, url: str) -> None:
        """A native library is about to send a live model call there, past this guard."""
        self._ledger.add_once(Calling(urlsplit(url).netloc.rpartition("@")[2]))

    def close_after(self, span: OpenSpan) -> None:
        if number := self._live_calls.pop(span.id, None):
            self._ledger.add(LiveEnded(number))

    def note_listener(self, inode: int, place: Place | None) -> None:
        self._ledger.add_once(Listening(inode, place.key if place else ""))

    def note_refused_write(self, path: str) -> None:
        """The program has got an error for it, with which it may go on."""
        where = f" at {caller['where']}" if (caller := calling_line()) else ""
        flag = f"--allow-write {shlex.quote(path)}"
        self._ledger.add_once(Warned(f"blocked a write to {path}{where}; {flag} lets it through"))

    def check_lookup(self, host: str, port: Any) -> None:
        """Asking for a name's address is traffic too. A server looks up its own, which is none."""
        # An event loop asks in a thread, which cannot tell that it works for a live call.
        if not (is_address(host) or Place(host, 0).is_local or self._has_gone_live()):
            self.check(Place(host, port or 0), connects=False)

    def check(self, place: Place, host: str | None = None, *, connects: bool = True) -> None:
        """`host` is the name by which the program found the place."""
        player, ledger = self._player, self._ledger
        named = place._replace(host=host or place.host)
        if player.is_live(current()) or (expected.get() and self._has_gone_live()):
            return self._tell_the_seal(place, for_good=expected.get())
        owner = owner_of(place, ledger)
        if owner == "own" or self._is_pythons_own(place):
            return None
        if any(is_allowed(player.plan.allowed_hosts, to.host, to.port) for to in (named, place)):
            if connects:
                ledger.add_once(Connected(named.name))
            return self._tell_the_seal(place, for_good=True)
        refusal = ConnectionRefusedError(
            f"unspool blocks the connection to {named.name} in a replay"
        )
        if (caller := calling_line()) is None:
            ledger.add_once(Dropped(named.name))
            raise refusal
        where = f" at {caller['where']}" if caller else ""
        remedy = Reach(named.name, caller.get("function") or "", in_request())
        mismatch = Mismatch("blocked", f"blocked a connection to {named.name}{where}", remedy)
        if owner == "nobody" and self._may_be_starting(place):
            ledger.add_once(Blocked(mismatch, place.key))
            raise refusal
        raise player.mismatch(mismatch)

    def _has_gone_live(self) -> bool:
        self._ledger.refresh()
        return self._ledger.has(RanLive)

    def _tell_the_seal(self, place: Place, *, for_good: bool) -> None:
        if for_good and self._player.plan.sealed:
            self._ledger.add_once(Permitted(place.name))

    def _is_pythons_own(self, place: Place) -> bool:
        """A fork server or a manager that was started before the block that replays."""
        return not self._player.plan.sealed and place.port is None and "/pymp-" in place.host

    def _may_be_starting(self, place: Place) -> bool:
        """Programs start a server in a thread or a child, and try its port until it answers."""
        has_started_one = self.has_children or set(threading.enumerate()) - self._threads_before
        since = self._first_tried.setdefault(place.key, time.monotonic())
        return bool(has_started_one) and time.monotonic() - since < SERVER_START_S
