"""Send requests side by side, within a limit of calls and one of cost."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.client import HTTPException
from queue import Empty, SimpleQueue
from urllib.error import HTTPError

from unspool.analysis.prices.cost import cost_usd
from unspool.experiments.account import INTERRUPTED, Account, StoppedError
from unspool.experiments.budget import OVER_BUDGET, Spending
from unspool.experiments.posting import post
from unspool.experiments.repeatable import reply_limit, with_reply_limit
from unspool.experiments.request import Request
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply, Usage
from unspool.model.text import one_line, plural
from unspool.providers.hosts import SELF_HOSTED, is_nearby, provider_of, split_host, vendor_at
from unspool.providers.loose import Json
from unspool.providers.sizes import tokens_in
from unspool.values.masking.masker import masker_for

_AT_ONCE = 5
_TRIES = 5
# Without a piece, a model may say much more than it did. Money is set aside for a long reply, and
# once there is too little for that, the reply is limited to what is left.
_SHORT_REPLY_TOKENS, _LONG_REPLY_TOKENS = 200, 4000

_Ended = SimpleQueue[tuple[int, object, Reply | Exception]]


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
        twice, most = 2 * (usual.output_tokens or 0), reply_limit(request.body) or math.inf
        self._short = int(min(max(twice, _SHORT_REPLY_TOKENS), most))
        self._long = int(min(max(twice, _LONG_REPLY_TOKENS), most))
        self._limited: set[object] = set()
        self.usual_price = self._cost_of(Reply(usage=usual))
        if self.usual_price is None:
            self._check_without_a_price()

    def _check_without_a_price(self) -> None:
        """Only the number of calls then limits the cost. Nearby, a model is mostly one's own."""
        account = self._account
        may_be_free = account.states_calls or is_nearby(split_host(self.host)[0])
        if self._provider not in SELF_HOSTED and (account.states_cost or not may_be_free):
            raise UnspoolError(
                f"--max-cost needs a price for {one_line(self._request.model)}",
                hint="see the setting `prices`; `unspool why` also takes --max-calls alone",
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
        ended: _Ended = SimpleQueue()
        waiting, under_way = enumerate(bodies), 0
        errors: list[Exception] = []
        try:
            due = next(waiting, None)
            while under_way or (due and not errors):
                has_room = under_way < (_AT_ONCE if self.answered else 1)
                try:
                    if due and not errors and has_room and self._start(*due, ended, under_way):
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
                    elif ticket in self._limited and outcome.finish_reason == "length":
                        errors.append(StoppedError(f"a whole reply {OVER_BUDGET}"))
                    else:
                        heard(place, outcome)
                if self._account.cancelled.is_set():
                    raise StoppedError(INTERRUPTED)
        finally:
            for _ in range(under_way):  # These are paid for too, though nobody waits for them.
                self._account.add_cost(self.usual_price)
        if errors:
            raise errors[0]

    def _start(self, place: int, body: Json, ended: _Ended, under_way: int) -> bool:
        """False if there is money for it only once the calls under way have ended."""
        budget, model, ticket = self._account.budget, self._request.model, object()
        tokens = self._affordable_tokens()
        if tokens < self._long and under_way:
            return False
        price = self._price_at(max(tokens, self._short))
        leave = price is None or budget.reserve(ticket, model, self._tokens, price)
        if leave is None and under_way:
            return False
        if not leave:
            raise StoppedError(budget.refusal or INTERRUPTED)
        try:
            self._account.count_call()
        except StoppedError:
            budget.report(ticket, model, Spending(0, 0, 0.0, 0.0), 0)
            raise

        sent = body
        if tokens < self._long:
            sent = with_reply_limit(self._request.wire, body, tokens, vendor_at(self.host))
            self._limited.add(ticket)

        def work() -> None:
            try:
                ended.put((place, ticket, self._reply_to(sent)))
            except Exception as error:
                ended.put((place, ticket, error))

        # Not a pool, whose threads Python would wait for after Ctrl-C.
        threading.Thread(target=work, name="unspool-experiment", daemon=True).start()
        return True

    def _affordable_tokens(self) -> int:
        """Of a reply, up to a long one."""
        account = self._account
        least, most = self._price_at(0), self._price_at(self._long)
        if (
            least is None
            or most is None
            or most <= (left := account.max_cost - account.budget.spent)
        ):
            return self._long
        return int(self._long * (left - least) / (most - least)) - 1 if left > least else 0

    def _price_at(self, reply_tokens: int) -> float | None:
        return self._cost_of(Reply(usage=Usage(self._tokens, reply_tokens)))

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
        raise UnspoolError(
            said, hint="check the model's name, and the key and address in the environment"
        )

    def _settle(self, ticket: object, outcome: Reply | Exception) -> None:
        cost = self._cost_of(outcome) if isinstance(outcome, Reply) else 0.0
        self.answered += isinstance(outcome, Reply)
        self._account.add_cost(cost)
        self._account.budget.report(ticket, self._request.model, Spending(1, 1, cost, cost or 0), 0)
        self._account.on_change()

    def _cost_of(self, reply: Reply) -> float | None:
        names = [*filter(None, [reply.model]), self._request.model]
        return cost_usd(reply, names, self._provider, time.time(), self._account.settings.prices)
