"""Linux's calls for which Python has no function."""

from __future__ import annotations

import ctypes
import os
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: Any) -> int:
    """A function of the C library. It raises `OSError` as Python's own do."""
    given = (
        ctypes.c_long(each) if isinstance(each, int) else os.fsencode(each) if each else None
        for each in arguments
    )
    if (result := int(getattr(_libc, name)(*given))) < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
