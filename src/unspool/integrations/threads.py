"""Carry the current span into threads and thread pools, and nothing else of the context."""

from __future__ import annotations

import sys
import threading
from typing import Any

from unspool.integrations.patching import wrap
from unspool.recorder.current import Fallback, current, inside
from unspool.recorder.spans import OpenSpan

_STARTED_IN = "_unspool_span"


def install() -> None:
    wrap(threading.Thread, "start", _start)
    Fallback.thread = _starter
    if pools := sys.modules.get("concurrent.futures.thread"):
        wrap(pools.ThreadPoolExecutor, "submit", _submit)


def _starter() -> OpenSpan | None:
    # `current_thread()` would register a dummy for a thread that Python did not start.
    thread = threading._active.get(threading.get_ident())  # type: ignore[attr-defined]
    return getattr(thread, _STARTED_IN, None)


def _start(original: Any) -> Any:
    def start(self: threading.Thread) -> Any:
        if (span := current()) is not None:
            vars(self)[_STARTED_IN] = span
        return original(self)

    return start


def _submit(original: Any) -> Any:
    def submit(self: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        span = current()

        def carried(*args: Any, **kwargs: Any) -> Any:
            with inside(span):
                return function(*args, **kwargs)

        # A worker outlives the task that caused it to start, so it must inherit nothing.
        with inside(None):
            return original(self, carried, *args, **kwargs)

    return submit
