"""Send requests side by side, within a limit of calls and one of cost."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from http.client import HTTPException
from queue import Empty, SimpleQueue
from urllib.error import HTTPError

from unspool.analysis.prices.cost import cost_usd
from unspool.experiments.budget import Budget, Spending
from unspool.experiments.posting import post
from unspool.experiments.request import Request
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply, Usage
from unspool.model.text import one_line, plural
from unspool.providers.hosts import SELF_HOSTED, is_nearby, provider_of, split_host
from unspool.providers.loose import Json
from unspool.providers.sizes import tokens_in
from unspool.settings import Settings
from unspool.values.masking.masker import masker_for

MAX_CALLS, MAX_COST = 200, 1.0
INTERRUPTED = "it was interrupted"
_AT_ONCE = 5
_TRIES = 5
# Without a piece, a model may say much more than it did.
_SHORTEST_REPLY_TOKENS = 200


class StoppedError(UnspoolError):
    """No more calls are sent. What came back until then still holds."""


class Account:
    """The limits of one experiment, and what it has used. Any thread may set `cancelled`.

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
        if max_cost is not None and not 0 <= max_cost < math.inf:
            raise UnspoolError("--max-cost must be a sum in dollars, such as 0.5")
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


class Sender:
    """For the variants of one request. Making one raises if they may not be sent."""

    def __init__(self, request: Request, account: Account) -> None:
        self._request, self._account = request, account
        address, wire = request.address(account.allow_hosts), request.wire
        self.host, self.answered = address.host, 0
        self._url, self._headers = address.url(wire, request.model), address.headers(wire)
        self._provider = provider_of(self.host, "", request.model, wire.provider)
        self._tokens = max(tokens_in(request.body), request.usage.input_tokens or 0)
        usual = Usage(request.usage.input_tokens or self._tokens, request.usage.output_tokens or 0)
        longest = max(2 * (usual.output_tokens or 0), _SHORTEST_REPLY_TOKENS)
        self.usual_price = self._cost_of(Reply(usage=usual))
        self._price = self._cost_of(Reply(usage=Usage(self._tokens, longest)))
        if self._price is None:
            self._check_without_a_price()

    def _check_without_a_price(self) -> None:
        """Only the number of calls then limits the cost. Nearby, a model is mostly one's own."""
        account = self._account
        may_be_free = account.states_calls or is_nearby(split_host(self.host)[0])
        if self._provider not in SELF_HOSTED and (account.states_cost or not may_be_free):
            raise UnspoolError(
                f"--max-cost needs a price for {one_line(self._request.model)}",
                hint="see the setting `prices`, or give --max-calls as the only limit",
            )

    def calls_left(self) -> int:
        account = self._account
        left = account.max_calls - account.calls
        if self.usual_price:
            return min(left, int((account.max_cost - account.budget.spent) / self.usual_price))
        return left

    def send(self, bodies: Iterable[Json], heard: Callable[[int, Reply], object]) -> None:
        """`heard` gets each reply with the place of its request.

        The first call of all goes alone: it shows any error once, and fills the provider's cache.
        """
        ended: SimpleQueue[tuple[int, object, Reply | Exception]] = SimpleQueue()
        waiting, under_way = enumerate(bodies), 0
        errors: list[Exception] = []
        try:
            due = next(waiting, None)
            while under_way or (due and not errors):
                has_room = under_way < (_AT_ONCE if self.answered else 1)
                try:
                    if due and not errors and has_room and self._start(*due, ended):
                        due, under_way = next(waiting, None), under_way + 1
                        continue
                except StoppedError as error:
                    errors.append(error)
                    continue
                with suppress(Empty):
                    place, ticket, outcome = ended.get(timeout=0.1)
                    under_way -= 1
                    self._settle(ticket, outcome)
                    if isinstance(outcome, Exception):
                        errors.append(outcome)
                    else:
                        heard(place, outcome)
                if self._account.cancelled.is_set():
                    raise StoppedError(INTERRUPTED)
        except KeyboardInterrupt:
            self._account.cancelled.set()
            raise StoppedError(INTERRUPTED) from None
        finally:
            for _ in range(under_way):  # These are paid for too, though nobody waits for them.
                self._account.add_cost(self.usual_price)
        if errors:
            raise errors[0]

    def _start(
        self, place: int, body: Json, ended: SimpleQueue[tuple[int, object, Reply | Exception]]
    ) -> bool:
        """False if there is money for it only once the calls under way have ended."""
        budget, model, ticket = self._account.budget, self._request.model, object()
        leave = self._price is None or budget.reserve(ticket, model, self._tokens, self._price)
        if leave is None:
            return False
        if not leave:
            raise StoppedError(str(budget.refusal))
        try:
            self._account.count_call()
        except StoppedError:
            budget.report(ticket, model, Spending(0, 0, 0.0, 0.0), 0)
            raise

        def work() -> None:
            try:
                ended.put((place, ticket, self._reply_to(body)))
            except Exception as error:
                ended.put((place, ticket, error))

        # Not a pool, whose threads Python would wait for after Ctrl-C.
        threading.Thread(target=work, name="unspool-experiment", daemon=True).start()
        return True

    def _reply_to(self, body: Json) -> Reply:
        """An error is never taken for another decision."""
        try:
            tries = _TRIES if self.answered else 3
            answer = post(self._url, self._headers, body, tries, self._account.count_call)
        except HTTPError as error:
            problem = f"answered with HTTP {error.code}: {error.read().decode(errors='replace')}"
        except (OSError, HTTPException) as error:
            problem = f"gave no answer: {getattr(error, 'reason', error)}"
        else:
            reply = self._request.wire.read_response(answer)
            if not reply.error and (reply.messages or reply.finish_reason):
                return reply
            problem = f"gave no reply of a model: {reply.error or answer}"
        said = one_line(masker_for(self._account.settings).mask(f"{self.host} {problem}"), 400)
        if self.answered:
            raise StoppedError(f"after {plural(self.answered, 'answer')}, {said}")
        raise UnspoolError(said, hint="check the key and the address in today's environment")

    def _settle(self, ticket: object, outcome: Reply | Exception) -> None:
        cost = self._cost_of(outcome) if isinstance(outcome, Reply) else 0.0
        self.answered += isinstance(outcome, Reply)
        self._account.add_cost(cost)
        self._account.budget.report(ticket, self._request.model, Spending(1, 1, cost, cost or 0), 0)
        self._account.on_change()

    def _cost_of(self, reply: Reply) -> float | None:
        names = [*filter(None, [reply.model]), self._request.model]
        return cost_usd(reply, names, self._provider, time.time(), self._account.settings.prices)
