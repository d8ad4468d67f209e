"""Read a run while its program is busy, so that its totals are ready as soon as it ends."""

from __future__ import annotations

import threading
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from unspool.recorder.runs import OpenRun

if TYPE_CHECKING:
    from unspool.model.runs import Run

_PAUSE_S = 0.25
# Each reading goes over all spans, so it waits until the file has grown by this factor.
_GROWTH = 2
# A longer run is not kept in memory for hours, but read once at its end.
_MOST_BYTES = 20_000_000


class ReadingAlong:
    def __init__(self, run: OpenRun) -> None:
        from unspool.analysis.load import Follower

        self._start_over = partial(Follower, run.path, run.settings.prices)
        self._follower = self._start_over()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        with suppress(Exception):  # `finish` meets the same fault, and reports it.
            while (size := self._follower.path.stat().st_size) < _MOST_BYTES:
                if self._ended.wait(_PAUSE_S):
                    return
                has_grown = size >= _GROWTH * self._follower.size
                if has_grown and self._follower.refresh().totals.model_calls:
                    import_module("genai_prices.data")  # While the model is still answering.
        self._follower = self._start_over()

    def finish(self) -> Run:
        self._ended.set()
        self._thread.join()
        return self._follower.refresh()
