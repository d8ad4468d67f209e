"""Where a connection goes, and whether a list of hosts allows it."""

from __future__ import annotations

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from urllib.parse import urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Place(NamedTuple):
    """With no port, `host` is the path of a Unix socket, or `@` and its abstract name."""

    host: str
    port: int | None = None
    datagram: bool = False

    @classmethod
    def of(cls, address: Any, *, datagram: bool = False, folder: str = "") -> Place | None:
        """From an address as the `socket` module has it. None for one of the kernel's own."""
        if isinstance(address, tuple) and len(address) > 1 and isinstance(address[0], str | bytes):
            host = os.fsdecode(address[0]) or "0.0.0.0"
            is_mapped = host.startswith("::ffff:") and "." in host
            return cls(host.removeprefix("::ffff:") if is_mapped else host, address[1], datagram)
        if not isinstance(address, str | bytes) or not address:
            return None
        path = os.fsdecode(address)
        if path.startswith("\0"):
            return cls(path.rstrip("\0").replace("\0", "@"))
        return cls(os.path.realpath(os.path.join(folder, path)))

    @classmethod
    def named(cls, name: str) -> Place:
        """From `HOST`, `HOST:PORT` or a URL."""
        name = name.partition("://")[2].partition("/")[0] if "://" in name else name
        host, _, port = name.rpartition(":")
        return cls(host.strip("[]"), int(port)) if host and port.isdecimal() else cls(name)

    @property
    def name(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def key(self) -> str:
        """What a listener is known by. A server often has one port on several addresses."""
        return self.host if self.port is None else str(self.port)

    @property
    def is_local(self) -> bool:
        import _socket

        if self.port is None:
            return self.host.startswith(("/", "@"))
        if self.host in (*LOOPBACK, _socket.gethostname()):
            return True
        return is_address(self.host) and _is_own_address(self.host)


def is_address(host: str) -> bool:
    return ":" in host or not host.strip("0123456789.")


def _is_own_address(host: str) -> bool:
    """Only such a one can be bound. This sends nothing."""
    import _socket

    is_multicast = host.startswith("ff") or "224" <= host.partition(".")[0].zfill(3) <= "255"
    with suppress(OSError):
        probe = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
        try:
            probe.bind((host, 0))
            return not is_multicast
        finally:
            probe.close()
    return False


def is_allowed(allowed: tuple[str, ...], host: str, port: Any) -> bool:
    """An entry is a host, a pattern such as `*.example.com`, either with a port, or a URL."""
    names = LOOPBACK if host.lower() in LOOPBACK else (host.lower(),)
    written = [text for name in names for text in (name, f"{name}:{port}")]
    patterns = [urlsplit(entry).netloc if "://" in entry else entry for entry in allowed]
    if not port:
        patterns += [pattern.rpartition(":")[0] for pattern in patterns]
    return any(fnmatchcase(text, pattern.lower()) for text in written for pattern in patterns)
