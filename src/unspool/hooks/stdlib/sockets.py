"""Python's sockets, gevent's and uvloop's: tell the network watch what each is about to do."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from unspool.calls import network
from unspool.calls.http import unseen
from unspool.calls.outside import Active
from unspool.calls.places import Place
from unspool.hooks.hook import Custom
from unspool.recorder.faults import shielded

_DATAGRAM = 2
_AUDITED = frozenset(("socket.connect", "socket.sendto", "socket.sendmsg"))


def _connect(original: Any) -> Any:
    def connect(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args:
            _reaching(self, args[-1])
        return _undisturbed(original, self, *args, **kwargs)

    return connect


def _undisturbed(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A signal ends a call that waits for the seal with EINTR, which Python does not expect."""
    if Active.player is None or not Active.player.plan.sealed:
        return method(*args, **kwargs)
    import _signal as signal  # type: ignore[import-not-found]  # It makes no enums.

    held = signal.valid_signals() - {signal.SIGINT, signal.SIGTERM}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, held)
        return method(*args, **kwargs)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _reaching(sock: Any, address: Any) -> None:
    datagram = sock.type == _DATAGRAM
    if place := Place.of(address, datagram=datagram):
        network.connecting(place)
        with shielded("noting a connection"):
            unseen.reaching(place.host, place.port)
            unseen.looked_at.set(None)
        if datagram and Active.player:  # The answer comes back to this socket.
            Active.player.guard.note_listener(_inode_of(sock), None)


def _listen(original: Any) -> Any:
    def listen(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = _undisturbed(original, self, *args, **kwargs)
        if original.__name__ == "listen" or self.type == _DATAGRAM:
            with shielded("noting a server"):
                network.listening(_inode_of(self), Place.of(self.getsockname()))
        return result

    return listen


def _inode_of(sock: Any) -> int:
    with suppress(OSError):  # It is closed.
        return os.fstat(sock.fileno()).st_ino
    return 0


def _look_up(original: Any) -> Any:
    def look_up(*args: Any, **kwargs: Any) -> Any:
        host, port, *_ = (*args, kwargs.get("port")) if args else map(kwargs.get, ("host", "port"))
        network.looking_up(host, port)
        with shielded("noting a connection"):
            unseen.reaching(host, port)
        found = original(*args, **kwargs)
        network.looked_up(host, found)
        return found

    return look_up


def _through_uvloop(address_in: Callable[..., Any]) -> Callable[[Any], Any]:
    """It connects in C, where no socket of Python's is involved."""

    def wrap(original: Any) -> Any:
        async def connect(self: Any, *args: Any, **kwargs: Any) -> Any:
            if place := Place.of(address_in(*args, **kwargs)):
                network.connecting(place)
            return await original(self, *args, **kwargs)

        return connect

    return wrap


def _host_and_port(
    protocol_factory: Any = None, host: Any = None, port: Any = None, **_: Any
) -> Any:
    return (host, int(port)) if str(port).isdecimal() else (host, 0)


def _path(protocol_factory: Any = None, path: Any = None, **_: Any) -> Any:
    return path and os.fspath(path)


def _hooks_for(module: str) -> list[Custom]:
    return [
        Custom(f"{module}:socket.connect,connect_ex,sendto", _connect),
        Custom(f"{module}:socket.bind?,listen?", _listen),
        Custom(f"{module}:getaddrinfo,gethostbyname,gethostbyname_ex", _look_up),
    ]


HOOKS, GEVENT = _hooks_for("socket"), _hooks_for("gevent.socket")
UVLOOP = [
    Custom("uvloop:Loop.create_connection", _through_uvloop(_host_and_port)),
    Custom("uvloop:Loop.create_unix_connection", _through_uvloop(_path)),
]


@cache
def audit_connections() -> None:
    """For a replay alone, since an audit hook is called for every `id()` of the program.

    It sees the C type that all sockets rest on, whatever has been patched over it.
    """

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED and Active.player:
            _reaching(*arguments)

    sys.addaudithook(audit)
