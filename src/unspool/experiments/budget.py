"""`--max-cost`: a live call goes out only if there is room for it, and for those under way."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple

from unspool.analysis.prices.cost import cost_usd
from unspool.model.messages import Reply, Usage
from unspool.model.runs import Run
from unspool.settings import Settings

OVER_BUDGET = "could go over --max-cost"
# Where no recording says how long the replies are.
_USUAL_REPLY_TOKENS = 1000


class Spending(NamedTuple):
    """Of one run's live model calls. `dollars` is None if one of them has no price."""

    calls: int
    ended: int
    dollars: float | None
    dearest: float


class Budget:
    """Several threads share it. A call is reckoned by the size of its request and the longest reply
    of its recording, and at no less than the dearest call to that model so far.
    """

    def __init__(self, limit: float | None, settings: Settings) -> None:
        self.limit, self._prices = limit, settings.prices
        self.refusal: str | None = None
        self._lock = threading.Lock()
        self._spent: dict[object, float] = {}
        self._reserved: dict[object, list[float]] = {}
        self._dearest: dict[str, float] = {}

    def ask(self, who: object, model: str, tokens: int, like: Run | None = None) -> bool | None:
        """None means: ask again, once the others' calls have ended."""
        return self.limit is None or self.reserve(
            who, model, tokens, self._price_of(model, tokens, like)
        )

    @property
    def spent(self) -> float:
        """With the calls that are under way, as they were reckoned."""
        with self._lock:
            return sum(self._spent.values()) + sum(map(sum, self._reserved.values()))

    def reserve(self, who: object, model: str, tokens: int, price: float | None) -> bool | None:
        """As `ask`, for a call whose price has been reckoned."""
        if self.limit is None:
            return True
        with self._lock:
            if price is None:
                self.refusal = f"--max-cost needs a price for {model}; see the setting `prices`"
                return False
            price = max(price, self._dearest.get(model, 0.0))
            spent, own = sum(self._spent.values()), self._reserved.setdefault(who, [])
            if spent + sum(map(sum, self._reserved.values())) + price <= self.limit:
                own.append(price)
                return True
            # A program that waits for our answer cannot finish its own calls meanwhile.
            if not own and spent + price <= self.limit:
                return None
            call = f"another call to {model}, of about {tokens:,} tokens,"
            self.refusal = f"{call} {OVER_BUDGET} {self.limit:g}"
            return False

    def report(self, who: object, model: str, spending: Spending, under_way: int) -> None:
        with self._lock:
            own = self._reserved.setdefault(who, [])
            settled = [own.pop(0) for _ in range(len(own) - under_way)]
            # A call that states no usage counts as it was reckoned.
            reckoned = self._spent.get(who, 0.0) + sum(settled)
            self._spent[who] = reckoned if spending.dollars is None else spending.dollars
            self._dearest[model] = max(self._dearest.get(model, 0.0), spending.dearest)

    def _price_of(self, model: str, tokens: int, like: Run | None) -> float | None:
        spans = like.spans if like else []
        calls = [span.call for span in spans if span.call and span.call.usage.known]
        longest = max((call.usage.output_tokens or 0 for call in calls), default=None)
        in_hand = Reply(usage=Usage(tokens, _USUAL_REPLY_TOKENS if longest is None else longest))
        # A request may stand for more than it holds, as with a conversation at the provider.
        asked = [(call.reply, call.provider) for call in calls]
        asked += [(in_hand, by) for by in {call.provider for call in calls} or {None}]
        prices = [cost_usd(reply, [model], by, time.time(), self._prices) for reply, by in asked]
        return max((price for price in prices if price is not None), default=None)
