"""Keep the recorder's own faults away from the program being recorded."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType

from unspool.model.interrupts import ignored, is_interrupt, pass_on_interrupt
from unspool.this_process import State, settings

_MAX_WARNINGS = 20
_warned: set[str] = set()
_collectors: list[list[str]] = []


def warn_once(message: str, exc: BaseException | None = None) -> None:
    """Not `warnings.warn`: the program's filters may turn that into an exception.

    If `exc` proves to be an interrupt, such as a timeout of the program's, it is raised again.
    """
    if isinstance(exc, Exception):
        pass_on_interrupt(exc)
    for collected in _collectors:
        collected.append(message)
    if message in _warned or len(_warned) >= _MAX_WARNINGS:
        return
    _warned.add(message)
    with ignored(Exception):
        sys.stderr.write(f"unspool: warning: {message}{'' if exc is None else _cause(exc)}\n")


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """All that are given during the block, also those that were printed before it."""
    collected: list[str] = []
    _collectors.append(collected)
    try:
        yield collected
    finally:
        _collectors.pop()


def _cause(error: BaseException) -> str:
    # Only the type of other errors is named, since their text may quote unmasked content.
    name = (error.strerror or error) if isinstance(error, OSError) else type(error).__name__
    if _is_debugging():
        from traceback import format_exception

        return f" ({name})\n{''.join(format_exception(error)).rstrip()}"
    return f" ({name})" if isinstance(error, OSError) else f" ({name}; UNSPOOL_DEBUG=1 shows where)"


def _is_debugging() -> bool:
    with ignored(Exception):  # The fault may be that the settings cannot be read.
        return State.debug or settings().debug
    return False


def failed_while(doing: str, error: BaseException) -> None:
    """In an `except Exception` block it does what `shielded` does, at no cost if all goes well."""
    warn_once(f"failed while {doing}; the program is unaffected", error)


class shielded:
    """Turn a fault into one warning. Ctrl-C, cancellation and timeouts are the program's."""

    __slots__ = ("_doing",)

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> None:
        return None

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        if error is None or is_interrupt(error):
            return False
        failed_while(self._doing, error)
        return True
