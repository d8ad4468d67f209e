"""Watch the program's connections: note them while recording, and block them in a replay.

This sees what goes through Python's `socket` module. It is a guard against mistakes, no sandbox.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from unspool.playback.boundary import Active, in_tool
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.objects import is_program_file

# True while a connection is accounted for: it serves a model call, or an MCP session.
expected: ContextVar[bool] = ContextVar("unspool_expected_connection", default=False)
_model_call: ContextVar[bool] = ContextVar("unspool_model_call", default=False)

_MAX_NOTED = 50
_MAX_NAMES = 1000
# The name that was last looked up for a port, since `connect` sees only its address.
_names: dict[Any, str] = {}


@contextmanager
def accounted_for() -> Iterator[None]:
    """Around the sending of a model request that is being recorded."""
    tokens = expected.set(True), _model_call.set(True)
    try:
        yield
    finally:
        expected.reset(tokens[0])
        _model_call.reset(tokens[1])


def in_model_call() -> bool:
    return _model_call.get()


def looking_up(host: Any, port: Any = None) -> None:
    if isinstance(host, str | bytes) and host:
        if len(_names) > _MAX_NAMES:
            _names.clear()
        _names[port] = host = os.fsdecode(host)
        if Active.player is not None and not expected.get():
            Active.player.guard.check_lookup(host, port)


def connecting(address: Any) -> None:
    host, port = (*address, None)[:2] if isinstance(address, tuple) else (address, None)
    if isinstance(host, str | bytes) and host:
        host = os.fsdecode(host)
        using(_names.get(port, host) if port else host, port, host)


def using(host: str, port: Any, address: str | None = None) -> None:
    """The program is about to reach this host. A replay raises, unless that is allowed."""
    if expected.get():
        return
    if Active.player is not None:
        return Active.player.guard.check(host, port, address or host)
    with shielded("noting a connection"):
        _note(f"{host}:{port}" if port else host)


def _note(host: str) -> None:
    """Keep a connection that no tool covers, so that a replay can say what to add."""
    span = current()
    if span is None or in_tool(span) or len(span.run.noted) >= _MAX_NOTED:
        return
    caller = calling_line()
    # One request may be seen twice, the second time from a helper task with no line of its own.
    if caller is None or (not caller and any(key[0] == host for key in span.run.noted)):
        return
    found = {"host": host, **caller}
    if (key := tuple(found.values())) not in span.run.noted:
        span.run.noted.add(key)
        span.run.add_info({"connections": [found]})


def calling_line() -> dict[str, str] | None:
    """The innermost line of the program's own code, with its function as `--tool` names it.

    None for a library's own affairs: what it does on import, in a background thread or at exit.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_program_file(frame.f_code.co_filename):
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return None
        if frame.f_code.co_name == "_run" and frame.f_globals["__name__"] == "asyncio.events":
            return None if _in_background() else {}  # What is further out only started the loop.
        frame = frame.f_back
    if frame is None:
        return None if _in_background() else {}
    code, module = frame.f_code, frame.f_globals.get("__name__")
    file = os.path.basename(code.co_filename)
    found = {"where": f"{file}:{frame.f_lineno}"}
    if "<" not in code.co_qualname:
        module = file.removesuffix(".py") if module == "__main__" else module
        found["function"] = f"{module}:{code.co_qualname}"
    return found


def _in_background() -> bool:
    import threading

    thread = threading.current_thread()
    if thread.name.startswith(("asyncio_", "ThreadPoolExecutor", "AnyIO")):
        return False
    return thread is not threading.main_thread() or not thread.is_alive()
