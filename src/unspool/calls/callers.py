"""Which line of the program is behind what is happening now."""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from types import FrameType

from unspool.values.objects import is_program_file

# Set on a thread that the program's own code has started, whatever function it runs.
BY_PROGRAM = "_unspool_by_program"
_WORKERS = ("asyncio_", "ThreadPoolExecutor", "AnyIO")
# True while a connection is accounted for: it serves a model call, or an MCP session.
expected: ContextVar[bool] = ContextVar("unspool_expected_connection", default=False)
sending: ContextVar[bool] = ContextVar("unspool_sending", default=False)


def in_request() -> bool:
    return sending.get()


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
    # What `exec` or `runpy` has run is no module, so `--tool` could not find it.
    is_module = getattr(sys.modules.get(str(module)), "__file__", None) == code.co_filename
    if is_module and "<" not in code.co_qualname:
        module = file.removesuffix(".py") if module == "__main__" else module
        found["function"] = f"{module}:{code.co_qualname}"
    return found


def is_importing() -> bool:
    """Whether a library does this as it is imported."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_program_file(path := frame.f_code.co_filename):
        if path.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _in_background() -> bool:
    import threading

    thread = threading.current_thread()
    is_greenlet = "gevent" in sys.modules and thread.name.startswith("Dummy")
    if is_greenlet or thread.name.startswith(_WORKERS) or getattr(thread, BY_PROGRAM, False):
        return False
    return thread is not threading.main_thread() or not thread.is_alive()
