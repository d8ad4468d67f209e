"""A launcher's private folder. One that was left behind by `kill -9` is cleared by the next."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unspool.model.files import is_within

_PREFIX = "unspool-scratch-"
_LOCK = "lock"
_LONGEST = 60  # It will hold a socket, whose path may have about 100 bytes.


@contextmanager
def temporary_folder(project: str) -> Iterator[str]:
    """It lies outside the project where it can, so that the program does not come across it."""
    usual = (tempfile.gettempdir(), "/tmp", "/var/tmp")
    places = [os.path.realpath(place) for place in usual if os.access(place, os.W_OK)]
    above = min(
        places, key=lambda place: (len(os.fsencode(place)) > _LONGEST, is_within(place, project))
    )
    _clear_left_over(above)
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=above)
    # The lock gets its name only once it is held.
    with open(os.path.join(folder, f"{_LOCK}.new"), "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.rename(lock.name, os.path.join(folder, _LOCK))
            yield folder
        finally:
            _remove(folder)


def is_ours(name: str) -> bool:
    return name.startswith(_PREFIX)


def _clear_left_over(above: str) -> None:
    with suppress(OSError):
        names = [name for name in os.listdir(above) if is_ours(name)]
        for folder in (os.path.join(above, name) for name in names):
            with suppress(OSError), open(os.path.join(folder, _LOCK), "r+b") as lock:
                if os.lstat(folder).st_uid == os.geteuid() and not os.path.islink(folder):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(folder)


def _remove(folder: str) -> None:
    """The lock goes last, so that a removal that is cut short is taken up again."""
    with suppress(OSError):
        for path in (
            entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)
        ):
            shutil.rmtree(path, ignore_errors=True)
            if os.path.exists(path):
                _open_up(path)
                shutil.rmtree(path)
        shutil.rmtree(folder)


def _open_up(folder: str) -> None:
    """An overlay leaves a folder that nobody may enter, and so may the program."""
    os.chmod(folder, 0o700)
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            _open_up(entry.path)
