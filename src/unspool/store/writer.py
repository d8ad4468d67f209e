"""Append to a run file: one write per event, under a shared lock."""

from __future__ import annotations

import os
from _thread import _count as _other_threads
from collections.abc import Callable
from functools import cache
from pathlib import Path

from unspool.store.locate import prepare, store_of
from unspool.store.locks import hold

_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_QUICK_BYTES = 1 << 18


@cache
def _write_holding_the_gil() -> Callable[[int, bytes, int], int] | None:
    """`os.write` lets go of the GIL, which a busy thread then keeps for 5 ms on every event."""
    try:
        import ctypes

        write = ctypes.PyDLL(None).write
    except (ImportError, OSError, TypeError, AttributeError):
        return None
    write.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)
    write.restype = ctypes.c_ssize_t
    return write


class RunWriter:
    """With `header` it makes a new file; without, it joins one. The caller serialises calls."""

    _descriptor = -1

    def __init__(self, path: Path, header: bytes | None = None) -> None:
        self._torn = False
        if header is None:
            self._descriptor = os.open(path, _APPEND)
            hold(self._descriptor)
            return
        # Under another name until it is locked and headed, so that no reader sees it otherwise.
        draft = f"{path}.new"
        try:
            self._descriptor = os.open(draft, _APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
        except FileNotFoundError:
            if store := store_of(path):
                prepare(store)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._descriptor = os.open(draft, _APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            hold(self._descriptor)
            self.write(header)
            os.replace(draft, path)
        except OSError:
            self.close()
            os.unlink(draft)
            raise

    def write(self, data: bytes) -> None:
        if self._torn:
            data = b"\n" + data
        quick = _other_threads() and len(data) <= _QUICK_BYTES and _write_holding_the_gil()
        if not quick or (written := quick(self._descriptor, data, len(data))) < 0:
            written = os.write(self._descriptor, data)  # After a failure, this names its cause.
        self._torn = written < len(data)
        if self._torn:
            raise OSError("the disk took only part of a line")

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    __del__ = close
