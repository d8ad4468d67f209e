"""Connections that were open before a block began to replay. They send with no `connect`."""

from __future__ import annotations

import os
import socket
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unspool.calls.outside import Active
from unspool.calls.places import Place
from unspool.hooks import engine
from unspool.hooks.hook import Custom
from unspool.hooks.integration import Integration
from unspool.playback.guard import Guard


def watch(guard: Guard) -> None:
    """What a server of this process answers is not the program reaching out."""
    peers: dict[int, tuple[Place | None, Place]] = {}
    servers = set()
    for inode, sock in _open_sockets():
        own = Place.of(sock.getsockname())
        try:
            if peer := Place.of(sock.getpeername()):
                peers[inode] = own, peer
        except OSError:
            servers.add(own and own.key)
    for inode, (own, peer) in peers.items():
        if own is None or own.key not in servers:
            guard.old_connections[inode] = peer
    if guard.old_connections:
        engine.watch(Integration("sockets", "socket", f"{__name__}:HOOKS"))
        engine.watch(Integration("sockets", "gevent.socket", f"{__name__}:GEVENT"))


def _open_sockets() -> Iterator[tuple[int, Any]]:
    import _socket

    for number in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with suppress(OSError):
            if stat.S_ISSOCK((status := os.fstat(number)).st_mode):
                was_blocking, sock = os.get_blocking(number), _socket.socket(fileno=number)
                try:
                    if socket.getdefaulttimeout() is not None:  # That has just been applied.
                        os.set_blocking(number, was_blocking)
                    yield status.st_ino, sock
                finally:
                    sock.detach()


def _send(original: Any) -> Any:
    def send(self: Any, *args: Any, **kwargs: Any) -> Any:
        if Active.player and (number := self.fileno()) >= 0:
            guard = Active.player.guard
            peer = guard.old_connections.get(os.fstat(number).st_ino)
            is_debugger = hasattr(threading.current_thread(), "is_pydev_daemon_thread")
            if peer and not is_debugger:
                _check(guard, self, peer)
        return original(self, *args, **kwargs)

    return send


def _check(guard: Guard, sock: Any, peer: Place) -> None:
    try:
        guard.check(peer)
    except BaseException:
        with suppress(OSError):  # A buffer would send what it holds after the replay.
            sock.shutdown(socket.SHUT_RDWR)
        raise


HOOKS = [
    Custom(["socket:socket.send,sendall,sendmsg?,sendfile", "ssl:SSLSocket.send,write"], _send)
]
GEVENT = [Custom(["gevent.socket:socket.send,sendall", "gevent.ssl:SSLSocket.send,write"], _send)]
