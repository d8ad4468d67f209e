"""Keep Python's cycle collector out of work on a large run."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Every span stays alive meanwhile, so scanning them again and again frees nothing.

    At 100,000 spans those scans would take half of the time.
    """
    if not gc.isenabled():  # Whoever turned it off, perhaps another thread, turns it on again.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
