"""Watch the program's connections: note them while recording, and block them in a replay.

This sees what goes through Python's `socket` module. It is a guard against mistakes, no sandbox.
"""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from types import FrameType
from typing import Any

from unspool.playback.boundary import Active, in_tool
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.objects import is_program_file

# True while a connection is accounted for: it serves a model call, or an MCP session.
expected: ContextVar[bool] = ContextVar("unspool_expected_connection", default=False)

_EVENTS = frozenset({"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"})
_MAX_NOTED = 50
_MAX_NAMES = 1000
# The name that was last looked up for a port, since `connect` sees only its address.
_names: dict[Any, str] = {}


def watch() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    lookup = event.startswith("socket.get")
    address = (*arguments, None)[:2] if lookup else arguments[1]
    host, port = address[:2] if isinstance(address, tuple) else (address, None)
    if not isinstance(host, str | bytes) or not host:
        return
    host = os.fsdecode(host)
    if lookup:
        if len(_names) > _MAX_NAMES:
            _names.clear()
        _names[port] = host
    if expected.get():
        return
    if Active.player is not None:
        Active.player.guard.check(host, port, _names.get(port), lookup)
    elif not lookup:
        with shielded("noting a connection"):
            note_connection(_names.get(port, host), port)


def note_connection(host: str, port: object) -> None:
    """Keep a connection that no tool covers, so that a replay can say what to add."""
    span = current()
    if span is None or in_tool(span) or len(span.run.noted) >= _MAX_NOTED:
        return
    if (caller := calling_line()) is None:
        return  # A library's own background work, such as a telemetry upload.
    found = {"host": f"{host}:{port}" if port else host, **caller}
    if (key := tuple(found.values())) not in span.run.noted:
        span.run.noted.add(key)
        span.run.add_info({"connections": [found]})


def calling_line() -> dict[str, str] | None:
    """The innermost line of the program's own code, with its function as `--tool` names it."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_program_file(frame.f_code.co_filename):
        frame = frame.f_back
    if frame is None:
        return None
    code, module = frame.f_code, frame.f_globals.get("__name__")
    file = os.path.basename(code.co_filename)
    found = {"where": f"{file}:{frame.f_lineno}"}
    if "<" not in code.co_qualname:
        module = file.removesuffix(".py") if module == "__main__" else module
        found["function"] = f"{module}:{code.co_qualname}"
    return found
