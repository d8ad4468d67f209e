"""A descriptor that we keep open inside a program.

The program may close it, as daemons do, and get its number for a file of its own. So a number is
never written to, locked or closed without a check that it still names our file.
"""

from __future__ import annotations

import os
from _thread import _count as _other_threads
from functools import cache
from typing import Any

from unspool.model.interrupts import ignored, pass_on_interrupt

_QUICK_BYTES = 1 << 18
_STAT_BYTES = 512
_IDENTITY_BYTES = 16  # `struct stat` begins with the device and the inode.


class _CallsHoldingTheGil:
    """The calls in `os` let go of the GIL, which a busy thread then keeps for 5 ms each time."""

    def __init__(self) -> None:
        import ctypes

        library = ctypes.PyDLL(None)
        self.write = library.write
        self.fstat = getattr(library, "fstat", None)  # glibc has it from 2.33.
        self.buffer = ctypes.c_char * _STAT_BYTES


@cache
def _quick_calls() -> _CallsHoldingTheGil | None:
    with ignored(ImportError, OSError, TypeError, AttributeError):
        return _CallsHoldingTheGil()
    return None


class KeptDescriptor:
    """It owns `number` from here on."""

    def __init__(self, number: int) -> None:
        # A program that has closed its standard streams must not print into our file.
        standard = []
        while number <= 2:
            standard.append(number)
            number = os.dup(number)
        for taken in standard:
            os.close(taken)
        self.number = number
        self._stat = os.fstat(number)
        self._identity: object = None
        self._status: Any = None

    def write(self, data: bytes) -> int | None:
        """None, with nothing written, if the number no longer names our file."""
        quick = _quick_calls() if _other_threads() and len(data) <= _QUICK_BYTES else None
        if quick is None:
            return os.write(self.number, data) if self.is_ours() else None
        status, identity = self._status or quick.buffer(), None
        if quick.fstat and quick.fstat(self.number, status) == 0:
            self._status, identity = status, status[:_IDENTITY_BYTES]
        if identity is None or identity != self._identity:
            if not self.is_ours():
                return None
            self._identity = identity
        written: int = quick.write(self.number, data, len(data))
        # After a failure, this names its cause.
        return written if written >= 0 else os.write(self.number, data)

    def close(self) -> None:
        if self.is_ours():
            os.close(self.number)
        self.number = -1

    def is_ours(self) -> bool:
        try:
            now = os.fstat(self.number)
        except OSError as error:
            pass_on_interrupt(error)
            return False
        return now.st_ino == self._stat.st_ino and now.st_dev == self._stat.st_dev
