"""For the hook on each HTTP library: what a fork sends in place of the program's request."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.calls import network
from unspool.calls.outside import Active


def changed(method: str, url: str, content: Callable[[], bytes | None]) -> tuple[str, bytes] | None:
    """The new address and body, in a fork or in the replay of one."""
    player = Active.player
    if player is None or not player.plan.own_memory:
        return None
    if method.upper() != "POST" or network.in_request() or not (body := content()):
        return None
    return player.rewritten(url, body)


def without_length(headers: Any) -> dict[str, Any]:
    pairs = headers.items() if hasattr(headers, "items") else headers or ()
    return {name: value for name, value in pairs if name.lower() != "content-length"}
