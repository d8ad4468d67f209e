"""See what passes between a program and its child, and leave both as they are."""

from __future__ import annotations

import os
import select
import weakref
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from typing import Any

_PIECE_BYTES = 1 << 16

Hear = Callable[[bytes], object]


def tap(stream: Any, hear: Hear, bypassed: Callable[[], object]) -> None:
    """On the file beneath all buffers. An empty piece is the end of what is read.

    `bypassed` is called when somebody takes its descriptor, and may then go past the tap.
    """
    binary = getattr(stream, "buffer", stream)
    raw = getattr(binary, "raw", binary)
    # With no buffer to close it, the file has to go when the program lets go of it.
    own: Callable[[], Any] = weakref.ref(raw) if raw is stream else lambda: raw

    def read(size: int | None = -1, /) -> bytes | None:
        data: bytes | None = FileIO.read(own(), -1 if size is None else size)
        if data is not None and size != 0:
            hear(data)
            if data and (size is None or size < 0) and os.get_blocking(FileIO.fileno(own())):
                hear(b"")
        return data

    def readinto(buffer: Any, /) -> int | None:
        count: int | None = FileIO.readinto(own(), buffer)
        if count is not None and len(buffer):
            hear(bytes(memoryview(buffer).cast("B")[:count]))
        return count

    def write(data: Any, /) -> int | None:
        if count := FileIO.write(own(), data):
            hear(bytes(memoryview(data).cast("B")[:count]))
        return count

    def fileno() -> int:
        bypassed()
        return FileIO.fileno(own())

    vars(raw).update(read=read, readall=read, readinto=readinto, write=write, fileno=fileno)


class Tee:
    """A pipe for the child, whose content goes on to the descriptor that it would have had."""

    def __init__(self, target: int, hear: Hear) -> None:
        self._target, self._hear = os.dup(target), hear
        self._reader, self.writer = os.pipe()
        self._stop_reader, self._stop_writer = os.pipe()
        self._is_whole, self._is_finished = False, False
        self._done = allocate_lock()
        self._done.acquire()
        # Not `threading`: the program counts and joins the threads that it can see.
        start_new_thread(self._pass_on, ())

    def finish(self) -> bool:
        """Call it once the child has ended. False if a process of its own goes on printing."""
        if not self._is_finished:
            self._is_finished = True
            os.close(self.writer)
            os.write(self._stop_writer, b"\0")
            self._done.acquire()
            os.close(self._stop_writer)
            os.close(self._stop_reader)
        return self._is_whole

    def _pass_on(self) -> None:
        try:
            with suppress(OSError):  # Nobody reads on, which the child now learns too.
                self._is_whole = self._copy()
                if not self._is_whole:
                    self._hand_over()
        finally:
            os.close(self._reader)
            os.close(self._target)
            self._done.release()

    def _copy(self) -> bool:
        events = select.poll()
        events.register(self._reader, select.POLLIN)
        events.register(self._stop_reader, select.POLLIN)
        last_reads = 20  # A pipe holds no more than this.
        while last_reads and self._reader in (ready := dict(events.poll())):
            last_reads -= self._stop_reader in ready
            if not (data := os.read(self._reader, _PIECE_BYTES)):
                return True
            self._hear(data)
            while data:
                try:
                    data = data[os.write(self._target, data) :]
                except BlockingIOError:
                    select.select([], [self._target], [])
        return False

    def _hand_over(self) -> None:
        """To a `cat` that is nobody's child, so that it may outlive the program."""
        import posix

        moves = [(os.POSIX_SPAWN_DUP2, self._target, 1), (os.POSIX_SPAWN_DUP2, self._reader, 2)]
        words = ["sh", "-c", "cat <&2 2>/dev/null &"]
        os.waitpid(posix.posix_spawn("/bin/sh", words, {"PATH": os.defpath}, file_actions=moves), 0)
