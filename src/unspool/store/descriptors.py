"""A descriptor that we keep open inside a program.

The program may close it, as daemons do, and get its number for a file of its own. So a number is
never written to, locked or closed without a check that it still names our file.
"""

from __future__ import annotations

import os
from _thread import _count as _other_threads
from functools import cache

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
        self.write.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)
        self.write.restype = ctypes.c_ssize_t
        self._fstat = getattr(library, "fstat", None)  # glibc has it from 2.33.
        self._buffer = ctypes.c_char * _STAT_BYTES

    def identity(self, number: int) -> bytes | None:
        buffer = self._buffer()
        if self._fstat is None or self._fstat(number, buffer) != 0:
            return None
        return buffer.raw[:_IDENTITY_BYTES]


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
        self._identity: bytes | None = None

    def is_ours(self) -> bool:
        quick = _quick_calls() if _other_threads() else None
        identity = quick.identity(self.number) if quick else None
        if identity is not None and identity == self._identity:
            return True
        if not self._names_our_file():
            return False
        self._identity = identity
        return True

    def write(self, data: bytes) -> int:
        """Ask `is_ours` first."""
        quick = _quick_calls() if _other_threads() and len(data) <= _QUICK_BYTES else None
        written: int = quick.write(self.number, data, len(data)) if quick else -1
        # After a failure, this names its cause.
        return written if written >= 0 else os.write(self.number, data)

    def close(self) -> None:
        if self._names_our_file():
            os.close(self.number)
        self.number = -1

    def _names_our_file(self) -> bool:
        try:
            now = os.fstat(self.number)
        except OSError as error:
            pass_on_interrupt(error)
            return False
        return now.st_ino == self._stat.st_ino and now.st_dev == self._stat.st_dev
