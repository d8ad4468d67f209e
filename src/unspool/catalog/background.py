"""Indexing that takes long is done once, in a thread, while the server goes on answering."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from unspool.catalog.base import Indexing

_Item = TypeVar("_Item")


class Background:
    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._began, self._progress = 0.0, Indexing(0, 0)

    @property
    def progress(self) -> Indexing | None:
        """None unless it is at work. The total is 0 until it has been counted."""
        return self._progress if self._thread and self._thread.is_alive() else None

    def start(self) -> None:
        with self._lock:
            if self.progress is None:
                self._began, self._progress = time.monotonic(), Indexing(0, 0)
                self._thread = threading.Thread(
                    target=self._work, name="unspool-index", daemon=True
                )
                self._thread.start()

    def wait(self, age_s: float | None) -> Indexing | None:
        """Until it is done, or has been at work for this long. Gives its progress then."""
        with self._lock:
            thread, began = self._thread, self._began
        if thread:
            thread.join(None if age_s is None else max(0, began + age_s - time.monotonic()))
        return self.progress

    def counting(self, items: Iterable[_Item], total: int) -> Iterator[_Item]:
        for done, item in enumerate(items):
            self._progress = Indexing(done, max(total, done))
            yield item
