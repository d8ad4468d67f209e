"""Which stopped calls go on. The rest are refused, and named in the ledger.

Python's guard has seen its own process's connections first, with the line that made them. So what
is refused here comes from another program, a native library or an event loop of its own.
"""

from __future__ import annotations

import errno
import os
import socket
from contextlib import suppress

from unspool.calls.places import Place, is_address, is_allowed
from unspool.launch.seal.caller import Caller, Message
from unspool.launch.seal.kernel import Stopped
from unspool.model.mismatch import Mismatch, Reach
from unspool.model.text import one_line
from unspool.playback.ledger import (
    Blocked,
    Calling,
    Connected,
    Ledger,
    Listening,
    LiveBegan,
    LiveEnded,
    Permitted,
    RanLive,
)
from unspool.playback.own_servers import owner_of
from unspool.playback.plan import Plan

DNS_PORT = 53
# The C library asks these for users and groups, in any program.
_USER_DATABASES = ("/run/systemd/userdb/", "/var/lib/sss/pipes/", "/run/nslcd/")
# It asks these for host names too, and turns to DNS if they do not answer.
_RESOLVERS = ("/run/nscd/", "/var/run/nscd/", "/run/systemd/resolve/", "/run/avahi-daemon/")

# What becomes of a call: it is made; it seems to succeed, but is not made; it fails.
_MAKE, _PRETEND, _REFUSE = None, 0, errno.ECONNREFUSED


class Rules:
    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._allowed, self._ledger = plan.allowed_hosts, ledger
        entries = (Place.named(entry).host for entry in plan.allowed_hosts)
        self._names = {host for host in entries if not is_address(host) and "/" not in host}
        self._addresses: dict[str, str] = {}
        self._resolving: set[int] = set()
        self._silent_resolvers: dict[int, str] = {}
        self._refused_names: set[str] = set()

    def decide(self, call: Stopped) -> int | None:
        """As `Listener.answer` takes it."""
        caller = Caller(call)
        self._ledger.refresh()
        try:
            if call.name in ("bind", "listen"):
                self._note_listener(caller)
                return _MAKE
            verdicts = (self._verdict(call, caller, message) for message in caller.messages())
            return next((verdict for verdict in verdicts if verdict is not _MAKE), _MAKE)
        except (FileNotFoundError, ProcessLookupError):
            return errno.EBADF
        except OSError as error:
            if call.name in ("bind", "listen"):
                return _MAKE
            words = f"blocked a connection whose address could not be read ({error.strerror})"
            self._ledger.add_once(Blocked(Mismatch("blocked", words)))
            return _REFUSE

    def finish(self) -> None:
        for program in self._silent_resolvers.values():
            hint = "replay with `--allow-host`, and the host that it asks for"
            where = f"blocked a name lookup by {program}"
            self._ledger.add_once(Blocked(Mismatch("blocked", where, hint)))

    def _note_listener(self, caller: Caller) -> None:
        place = next((message.to for message in caller.messages()), None)
        if place and place.port is None:
            if not caller.sees(place.host):  # Or else it is somebody's, and `bind` fails.
                self._ledger.add_once(Listening(0, place.key))
        elif caller.protocol.startswith((b"TCP", b"UDP", b"MPTCP")):
            self._ledger.add_once(Listening(caller.inode))

    def _verdict(self, call: Stopped, caller: Caller, message: Message) -> int | None:
        place, sends = message.to, call.name != "connect"
        if place is None:
            asks = sends and self._resolving and caller.inode in self._resolving
            return self._lookup(caller, message) if asks else _MAKE
        if place.host.startswith(_USER_DATABASES) or self._has_live_tool():
            return _MAKE
        if place.host.startswith(_RESOLVERS):
            return _MAKE if self._may_resolve else _REFUSE
        owner = owner_of(place, self._ledger)
        # The C library sorts a name's addresses by connecting a datagram socket to each.
        goes_nowhere = place.datagram and (not place.port or owner == "nobody")
        is_permitted = self._ledger.knows(Permitted(place.name)) or self._is_called(place)
        if owner == "own" or goes_nowhere or is_permitted:
            if place.datagram:  # The answer comes back to this socket.
                self._ledger.add_once(Listening(caller.inode))
            return _MAKE
        if name := self._allowed_name(place):
            self._ledger.add_once(Connected(name))
            return _MAKE
        if place.port == DNS_PORT and place.datagram:
            return self._lookup(caller, message) if sends else self._open_resolver(caller)
        self._block(caller, place.name, place.key if owner == "nobody" else "")
        return errno.ENOENT if owner == "nobody" and place.port is None else _REFUSE

    def _has_live_tool(self) -> bool:
        """A live tool opens the seal to every process. A model call opens only its own address."""
        ended = {fact.number for fact in self._ledger.of(LiveEnded)}
        running = (call for call in self._ledger.of(LiveBegan) if call.number not in ended)
        return any(call.is_tool and os.path.exists(f"/proc/{call.pid}") for call in running)

    def _is_called(self, place: Place) -> bool:
        """By a live model call that a native library makes."""
        named = (Place.named(fact.host) for fact in self._ledger.of(Calling) if fact.host)
        hosts = (
            each.host for each in named if place.port in ((each.port,) if each.port else (80, 443))
        )
        return any(place.host in self._resolve(host) for host in hosts)

    @property
    def _may_resolve(self) -> bool:
        return bool(self._names) or self._ledger.has(RanLive)

    def _open_resolver(self, caller: Caller) -> int | None:
        """Its question tells the host. Left unconnected, the socket can send nothing unseen."""
        self._resolving.add(caller.inode)
        if self._may_resolve:
            return _MAKE
        self._silent_resolvers[caller.inode] = _program_of(caller)
        return _PRETEND

    def _lookup(self, caller: Caller, message: Message) -> int | None:
        self._silent_resolvers.pop(caller.inode, None)
        if self._ledger.has(RanLive):
            return _MAKE
        name = caller.question(message)
        # A resolver also tries the name with each of its search domains after it.
        stems = [name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1)]
        if allowed := [stem for stem in stems if is_allowed(self._allowed, stem, None)]:
            self._names.add(allowed[0])
            return _MAKE
        is_about_this_machine = name.endswith(".arpa") or socket.gethostname().lower() in stems
        if not is_about_this_machine and self._refused_names.isdisjoint(stems):
            self._refused_names.add(name)
            self._block(caller, one_line(name, 255))
        return _REFUSE

    def _allowed_name(self, place: Place) -> str | None:
        if is_allowed(self._allowed, place.host, place.port):
            return place.name
        if place.port is None:
            return None
        known = self._addresses.get(place.host)
        for name in sorted(self._names):
            if "*" in name or not is_allowed(self._allowed, name, place.port):
                continue
            if known == name or place.host in self._resolve(name):
                return f"{name}:{place.port}"
        return None

    def _resolve(self, name: str) -> set[str]:
        found = set()
        with suppress(OSError, UnicodeError):
            found = {str(each[4][0]) for each in socket.getaddrinfo(name, None)}
        self._addresses |= dict.fromkeys(found, name)
        return found

    def _block(self, caller: Caller, name: str, unless_served: str = "") -> None:
        words = f"blocked a connection to {name} by {_program_of(caller)}"
        self._ledger.add_once(Blocked(Mismatch("blocked", words, Reach(name)), unless_served))


def _program_of(caller: Caller) -> str:
    return one_line(caller.program, 40)
