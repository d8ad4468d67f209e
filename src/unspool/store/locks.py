"""A writer shows that it is alive by a shared lock, which the system drops when it dies."""

from __future__ import annotations

import errno
import fcntl
import os
import time
from contextlib import suppress

from unspool.model.interrupts import ignored, pass_on_interrupt


def hold(descriptor: int) -> None:
    # A reader's probe lasts microseconds. Anything longer must not stall the program.
    for _ in range(50):
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        except OSError as error:  # A file system without locks.
            pass_on_interrupt(error)
            return


def is_held(path: str | os.PathLike[str]) -> bool:
    """Whether a writer of this file is alive."""
    with ignored(OSError):
        try:
            return _refuses_an_exclusive_lock(path, "rb")
        except OSError as error:
            if error.errno != errno.EBADF:
                raise
        # NFS grants that lock only on a file that is open for writing. Elsewhere this mode would
        # wake whoever watches the folder, and fail in a store that may only be read.
        return _refuses_an_exclusive_lock(path, "r+b")
    return False


def _refuses_an_exclusive_lock(path: str | os.PathLike[str], mode: str) -> bool:
    with open(path, mode, buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # Another reader's probe is exclusive and refuses this too; a writer does not.
            for _ in range(50):
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    fcntl.flock(file, fcntl.LOCK_UN)
                    break
                time.sleep(0.001)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False
