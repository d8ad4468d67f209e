"""What has happened in a replay so far, shared by all its processes through one file."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import msgspec


class Ledger:
    """`used` numbers the tape's entries that were taken; `events` the rest, by kind."""

    def __init__(self, path: str) -> None:
        self.used: set[int] = set()
        self.events: dict[str, list[Any]] = defaultdict(list)
        self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND)
        self._offset = self._depth = 0
        self._lock, self._pid = RLock(), os.getpid()

    def close(self) -> None:
        os.close(self._descriptor)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Up to date, and so it stays until the block ends."""
        if self._pid != os.getpid():
            self._lock, self._pid, self._depth = RLock(), os.getpid(), 0
        with self._lock:
            self._depth += 1
            try:
                if self._depth == 1:
                    self._lock_file(True)
                    self._read()
                yield
            finally:
                self._depth -= 1
                if not self._depth:
                    self._lock_file(False)

    def add(self, kind: str, value: Any) -> None:
        line = msgspec.json.encode([kind, value]) + b"\n"
        with self.locked():
            self._offset += os.write(self._descriptor, line)
            self._take(kind, value)

    def add_once(self, kind: str, value: Any) -> bool:
        with self.locked():
            if new := value not in self.events[kind]:
                self.add(kind, value)
        return new

    def _lock_file(self, on: bool) -> None:
        if sys.platform != "win32":
            import fcntl

            # Not `flock`, which a forked child would share.
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX if on else fcntl.LOCK_UN)

    def _read(self) -> None:
        if (size := os.fstat(self._descriptor).st_size) > self._offset:
            os.lseek(self._descriptor, self._offset, os.SEEK_SET)
            for line in os.read(self._descriptor, size - self._offset).splitlines():
                self._take(*msgspec.json.decode(line))
            self._offset = size

    def _take(self, kind: str, value: Any) -> None:
        if kind == "used":
            self.used.add(value)
        else:
            self.events[kind].append(value)
