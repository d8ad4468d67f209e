"""Keep Python's cycle collector out of work on a large run."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Every span stays alive meanwhile, so scanning them again and again frees nothing.

    At 20,000 spans those scans took a quarter of the time.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
