"""A writer shows that it is alive by a shared lock, which the system drops when it dies."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

if sys.platform != "win32":
    import fcntl


def hold(descriptor: int) -> None:
    if sys.platform == "win32":
        return
    # A reader's probe lasts microseconds. Anything longer must not stall the program.
    for _ in range(50):
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        except OSError:  # A file system without locks.
            return


def is_held(path: str | os.PathLike[str]) -> bool:
    """Whether a writer of this file is alive."""
    if sys.platform == "win32":
        return False
    with suppress(OSError), open(path, "rb", buffering=0) as file:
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
