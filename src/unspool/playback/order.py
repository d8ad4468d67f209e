"""Release calls that wait together in the order in which they were answered."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from threading import RLock

from unspool.playback import waiting
from unspool.playback.tape import Entry

_SLICE_S = 0.05
_PATIENCE_SLICES = 10
_MAX_STALLS = 3
_HEAD_START_S = 0.002


class Order:
    """A call waits for those that ended while it was under way.

    One of those may never come: it is in another process, or the program has changed. After half a
    second without progress it is given up, and after three such stalls nothing waits any more.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = sorted(entries, key=lambda entry: entry.ended)
        self._ends = [entry.ended for entry in self._entries]
        self._ranks = {entry.number: rank for rank, entry in enumerate(self._entries)}
        self._done = bytearray(len(entries))
        self._arrived: set[int] = set()
        self._waiting: dict[int, list[Future[None]]] = defaultdict(list)
        self._lock = RLock()
        self._progress = self._stalls = 0
        self._held_until = 0.0

    def wait(self, entry: Entry) -> None:
        turn = _Turn(self, entry)
        while blocker := turn.blocker():
            with suppress(TimeoutError):
                blocker.result(_SLICE_S)
        if turn.contested:
            time.sleep(_HEAD_START_S)  # The thread before this one has yet to take its answer.

    async def await_turn(self, entry: Entry) -> None:
        turn = _Turn(self, entry)
        while blocker := turn.blocker():
            await waiting.wait_for(blocker, _SLICE_S)

    def arrive(self, entry: Entry) -> None:
        """The program has made this call, so that it is worth waiting for."""
        if (rank := self._ranks.get(entry.number)) is not None:
            self._arrived.add(rank)

    def hold(self, seconds: float) -> None:
        """A call is late on purpose, which is no stall."""
        self._held_until = max(self._held_until, time.monotonic() + seconds)

    def release(self, entry: Entry) -> None:
        self._release(self._ranks.get(entry.number))

    def _release(self, rank: int | None) -> None:
        if rank is not None:
            with self._lock:
                self._done[rank] = 1
                self._progress += 1
                for waiter in self._waiting.pop(rank, ()):
                    waiter.set_result(None)

    def give_up(self, first: int, last: int) -> None:
        self._stalls += 1
        late = [rank for rank in range(first, last) if not self._done[rank]]
        for rank in [rank for rank in late if rank not in self._arrived] or late:
            self._release(rank)


class _Turn:
    def __init__(self, order: Order, entry: Entry) -> None:
        self.rank = order._ranks.get(entry.number)
        self._order, self._first = order, bisect_right(order._ends, entry.started)
        self._seen, self._idle = -1, 0
        self.contested = self.rank is not None and self._first < self.rank
        order.arrive(entry)

    def blocker(self) -> Future[None] | None:
        """What to wait for next; None when it is this call's turn."""
        order = self._order
        if self.rank is None or not self.contested or order._stalls >= _MAX_STALLS:
            return None
        with order._lock:
            is_idle = self._seen == order._progress and time.monotonic() > order._held_until
            self._idle = self._idle + 1 if is_idle else 0
            self._seen = order._progress
            if self._idle >= _PATIENCE_SLICES:
                order.give_up(self._first, self.rank)
            if (rank := order._done.rfind(0, self._first, self.rank)) < 0:
                return None
            order._waiting[rank].append(Future())
            return order._waiting[rank][-1]
