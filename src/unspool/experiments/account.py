"""The limits of one experiment, and what it has used."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Collection

from unspool.experiments.budget import Budget
from unspool.model.errors import UnspoolError
from unspool.settings import Settings

MAX_CALLS, MAX_COST = 200, 1.0
INTERRUPTED = "it was interrupted"


class StoppedError(UnspoolError):
    """No more calls are sent. What came back until then still holds."""


def check_sum(max_cost: float | None) -> None:
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise UnspoolError("--max-cost must be a sum in dollars, such as 0.5")


class Account:
    """Any thread may set `cancelled`.

    `cost_usd` is None once a call had no price. A retry counts as a call.
    """

    def __init__(
        self,
        settings: Settings,
        max_calls: int | None = None,
        max_cost: float | None = None,
        allow_hosts: Collection[str] = (),
    ) -> None:
        if max_calls is not None and max_calls < 1:
            raise UnspoolError("--max-calls must be 1 or more")
        check_sum(max_cost)
        self.settings, self.allow_hosts = settings, allow_hosts
        self.states_calls, self.states_cost = max_calls is not None, max_cost is not None
        self.max_calls = max_calls or MAX_CALLS
        self.max_cost = MAX_COST if max_cost is None else max_cost
        self.budget = Budget(self.max_cost, settings)
        self.calls = 0
        self.cost_usd: float | None = 0.0
        self.cancelled = threading.Event()
        self.on_change: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def count_call(self) -> None:
        with self._lock:
            if self.cancelled.is_set():
                raise StoppedError(INTERRUPTED)
            if self.calls >= self.max_calls:
                raise StoppedError(f"it reached --max-calls {self.max_calls}")
            self.calls += 1

    def add_cost(self, dollars: float | None) -> None:
        known = self.cost_usd is not None and dollars is not None
        self.cost_usd = round((self.cost_usd or 0) + (dollars or 0), 9) if known else None
