"""What a program takes from outside with no framework: typed lines, and connections."""

from __future__ import annotations

import builtins
import sys
from typing import Any

from unspool.integrations.patching import when_imported, wrap
from unspool.playback import boundary, network


def install() -> None:
    wrap(builtins, "input", _input)
    when_imported("socket", _watch_sockets)


def _watch_sockets() -> None:
    """Not an audit hook, which would be called for every `id()` of the program."""
    import socket

    for name in ("connect", "connect_ex", "sendto"):
        wrap(socket.socket, name, _connect)
    for name in ("getaddrinfo", "gethostbyname"):
        wrap(socket, name, _look_up)


def _connect(original: Any) -> Any:
    def connect(*args: Any) -> Any:
        network.connecting(args[-1])
        return original(*args)

    return connect


def _look_up(original: Any) -> Any:
    def look_up(*args: Any, **kwargs: Any) -> Any:
        network.looking_up(*args[:2] or (kwargs.get("host"), kwargs.get("port")))
        return original(*args, **kwargs)

    return look_up


def _input(original: Any) -> Any:
    def input(*prompt: Any) -> Any:
        if prompt and boundary.replaying():
            sys.stdout.write(str(prompt[0]))
            prompt = ()
        return boundary.read("input", None, lambda: original(*prompt))

    return input
