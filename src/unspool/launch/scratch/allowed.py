"""The real paths that a replay may write to."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from unspool.model.errors import UnspoolError

_MOST_LOOKED_AT = 20_000


@contextmanager
def made_for_now(path: str, *, is_folder: bool) -> Iterator[None]:
    """The kernel can allow only what is there. It goes again if no replay has written to it."""
    try:
        number = _opened(path, is_folder)
    except OSError as error:
        hint = "make its folder first, or name another path"
        raise UnspoolError(f"cannot allow writes to {path}: {error.strerror}", hint=hint) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Another replay is still using it.
            if number is not None and os.fstat(number).st_mtime == 0:
                fcntl.flock(number, fcntl.LOCK_EX | fcntl.LOCK_NB)
                (os.rmdir if os.path.isdir(path) else os.unlink)(path)
        if number is not None:
            os.close(number)


def _opened(path: str, is_folder: bool) -> int | None:
    """None for one that is the user's. Ours is empty, and has no time."""
    while True:
        with suppress(FileExistsError):
            os.mkdir(path) if is_folder else os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o666))
            os.utime(path, (0, 0))
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if status.st_mtime or (status.st_size and not os.path.isdir(path)):
                return None
            fcntl.flock(number := os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
            if os.fstat(number).st_nlink:
                return number
            os.close(number)


def last_change(path: str, but: Iterable[str]) -> int:
    """When it, or anything in it, was last written to."""
    times = [0]
    for each in islice(_walk(path, tuple(but)), _MOST_LOOKED_AT):
        with suppress(OSError):
            times.append(os.lstat(each).st_mtime_ns)
    return max(times)


def _walk(path: str, but: tuple[str, ...]) -> Iterator[str]:
    yield path
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not os.path.join(folder, name).startswith(but)]
        yield from (os.path.join(folder, name) for name in (*folders, *files))
