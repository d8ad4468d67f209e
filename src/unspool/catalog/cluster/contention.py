"""Writers to one run take turns: in one server by waiting, and between servers by trying again."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from random import SystemRandom

_PATIENCE_S = 20
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.02, 0.5


class RunLocks:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._changed = threading.Condition()

    @contextmanager
    def holding(self, run_ids: Collection[str]) -> Iterator[None]:
        """All of them at once, so that two batches never wait for each other."""
        with self._changed:
            self._changed.wait_for(lambda: self._taken.isdisjoint(run_ids))
            self._taken.update(run_ids)
        try:
            yield
        finally:
            with self._changed:
                self._taken.difference_update(run_ids)
                self._changed.notify_all()


def attempts() -> Iterator[None]:
    """Pauses of random length between them, so that two servers do not keep colliding."""
    deadline, longest = time.monotonic() + _PATIENCE_S, _FIRST_PAUSE_S
    while time.monotonic() < deadline:
        yield
        time.sleep(SystemRandom().uniform(0, longest))
        longest = min(2 * longest, _LONGEST_PAUSE_S)
