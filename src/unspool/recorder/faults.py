"""Keep the recorder's own faults away from the program being recorded."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import TracebackType

_MAX_WARNINGS = 20
_warned: set[str] = set()


def warn_once(message: str, exc: BaseException | None = None) -> None:
    """Not `warnings.warn`: the program's filters may turn that into an exception."""
    if message in _warned or len(_warned) >= _MAX_WARNINGS:
        return
    _warned.add(message)
    # Only the type of other errors is named, since their text may quote unmasked content.
    cause = (exc.strerror or exc) if isinstance(exc, OSError) else type(exc).__name__
    with suppress(Exception):
        sys.stderr.write(f"unspool: warning: {message}{f' ({cause})' if exc else ''}\n")


def expect_faults(message: str) -> None:
    """Warn of a cause once, in place of the faults that follow from it."""
    warn_once(message)
    shielded.quiet = True


class shielded:
    """Turn an `Exception` into one warning. Ctrl-C and cancellation are the program's."""

    __slots__ = ("_doing",)
    quiet = False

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
        if not isinstance(error, Exception):
            return False
        if not shielded.quiet:
            warn_once(f"failed while {self._doing}; the program is unaffected", error)
        return True
