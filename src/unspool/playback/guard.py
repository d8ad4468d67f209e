"""In a replay, block each connection that was not allowed, and name it."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from unspool.playback.network import calling_line
from unspool.recorder.current import current

if TYPE_CHECKING:
    from unspool.playback.player import Player

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_allowed(allowed: tuple[str, ...], host: str, port: Any) -> bool:
    """An entry is a host, a pattern such as `*.example.com`, either with a port, or a URL."""
    names = _LOOPBACK if host.lower() in _LOOPBACK else (host.lower(),)
    written = [text for name in names for text in (name, f"{name}:{port}")]
    patterns = [urlsplit(entry).netloc if "://" in entry else entry for entry in allowed]
    if not port:
        patterns += [pattern.rpartition(":")[0] for pattern in patterns]
    return any(fnmatchcase(text, pattern.lower()) for text in written for pattern in patterns)


def remedy(host: str, function: str | None) -> str:
    allow = f"replay with `--allow-host {host}`"
    return f"record again with `--tool {function}`, or {allow}" if function else allow


class Guard:
    def __init__(self, player: Player) -> None:
        self._player = player

    def check_lookup(self, host: str, port: Any) -> None:
        """Asking for a name's address is traffic too. A server looks up its own, which is none."""
        import socket

        local = (
            host in (*_LOOPBACK, socket.gethostname())
            or not host.strip("0123456789.")
            or ":" in host
        )
        if not local:
            self.check(host, port, host)

    def check(self, host: str, port: Any, address: str) -> None:
        player = self._player
        name = f"{host}:{port}" if port else host
        if player.is_live(current()):
            return
        if any(is_allowed(player.plan.allowed_hosts, each, port) for each in (host, address)):
            player.ledger.add_once("connected", name)
            return
        if (caller := calling_line()) is None:
            player.ledger.add_once("dropped", name)
            raise ConnectionRefusedError(f"unspool blocks the connection to {name} in a replay")
        where = f" at {caller['where']}" if caller else ""
        hint = remedy(name, caller.get("function"))
        raise player.mismatch(f"blocked a connection to {name}{where}\ntry: {hint}")
