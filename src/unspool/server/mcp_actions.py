"""The MCP tools that act. Together they spend no more than the sum that the user has allowed."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unspool.catalog.base import Catalog, read_run
from unspool.evals.runner import evaluate
from unspool.experiments.account import Account, check_sum
from unspool.experiments.decisions import said_in
from unspool.experiments.request import request_of
from unspool.experiments.texts import Text
from unspool.experiments.trying import changed, editable_texts, try_changed
from unspool.experiments.why import Inquiry
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply
from unspool.model.text import one_line
from unspool.model.wording import cost
from unspool.server.commands import output_of, suite_name
from unspool.server.mcp_pages import WIDTH, page_of
from unspool.settings import load_settings
from unspool.views.terminal.evaluation import evaluation_lines
from unspool.views.terminal.why import spending, why_lines

_REPLIES_SHOWN = 3


class Actions:
    """Each public method is a tool. One spends at a time."""

    def __init__(self, catalog: Catalog, max_cost: float) -> None:
        check_sum(max_cost)
        self._catalog, self._store = catalog, Path(catalog.place)
        self._allowed, self._left = max_cost, max_cost
        self._lock = threading.Lock()

    def ask_why(
        self,
        run: str = "last",
        span: str | int | None = None,
        text: str | None = None,
        follow: bool = False,
    ) -> str:
        """Prove which part of a prompt caused a tool call or handoff; by default the last action.

        With `text`, why a reply holds those words. `follow` goes on to where a model wrote the
        cause. It sends the request about 80 times with pieces left out, which costs money.
        """
        row = None if span is None else str(span).lstrip("#")
        with self._account() as account:
            found = Inquiry(read_run(self._catalog, run), account).answer(row, text, follow=follow)
        return self._with_balance(page_of(why_lines(found), 1))

    def try_request(
        self,
        run: str,
        span: str | int,
        replace: dict[str, str] | None = None,
        model: str | None = None,
        times: int = 10,
    ) -> str:
        """Send a model call's request again, changed, and count what the replies decide.

        `replace` maps text in its instructions, messages, results or tools' descriptions to new
        text. No tool runs. Each of the `times` costs money.
        """
        opened = read_run(self._catalog, run)
        request = request_of(opened, call := opened.span(str(span).lstrip("#")), model)
        texts: dict[Text, str] = {}
        for old, new in (replace or {}).items():
            having = [each for each in editable_texts(request.body) if old and old in each.value]
            if not having:
                raise UnspoolError(f'the request does not hold "{one_line(old)}"')
            texts |= {each: texts.get(each, each.value).replace(old, new) for each in having}
        with self._account() as account:
            tried = try_changed(
                request.with_body(changed(request.body, texts)), call, times, account
            )
        rows = []
        for group in tried.groups:
            rows.append(
                f"{len(group.replies)}× {group.decision}" + ", as recorded" * group.as_recorded
            )
            said = (said_in(Reply(messages=each)) for each in group.replies[:_REPLIES_SHOWN])
            rows += [f"  {one_line(each, WIDTH)}" for each in dict.fromkeys(said)]
        rows += [f"note: {note}" for note in filter(None, (*tried.notes, tried.stopped))]
        return self._with_balance("\n".join([*rows, spending(tried.calls, tried.cost_usd)]))

    def replay_run(self, run: str = "last") -> str:
        """Run today's code on a recording, offline and free, and say whether it does the same."""
        return output_of(["replay", self._catalog.resolve(run)], self._store)

    def keep_run(
        self,
        suite: str,
        run: str = "last",
        expect_tool: str | None = None,
        expect_no_tool: str | None = None,
        expect_text: str | None = None,
        known_failure: str | None = None,
    ) -> str:
        """Keep a run as a case in evals/SUITE/. For a bad run, say what it should do instead."""
        given = {
            "suite": suite_name(suite),
            "expect-tool": expect_tool,
            "expect-no-tool": expect_no_tool,
            "expect-text": expect_text,
            "known-failure": known_failure,
        }
        flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
        return output_of(["keep", self._catalog.resolve(run), *flags], self._store)

    def run_eval(self, suite: str, model: str | None = None, repeat: int = 1) -> str:
        """Run a suite against today's code. Changed model calls cost money, and no tool runs."""
        with self._lock:
            models, name = [model] if model else [], suite_name(suite)
            found = evaluate(
                name, model=models, repeat=repeat, max_cost=self._left, dir=self._store
            )
            # A call that states no usage may have taken all there was.
            self._spend(self._left if found.totals.spent_usd is None else found.totals.spent_usd)
        return self._with_balance(page_of(evaluation_lines(found, WIDTH), 1))

    @contextmanager
    def _account(self) -> Iterator[Account]:
        with self._lock:
            account = Account(load_settings(dir=self._store), max_cost=self._left)
            try:
                yield account
            finally:
                self._spend(account.budget.spent)

    def _spend(self, dollars: float) -> None:
        self._left = max(0.0, round(self._left - dollars, 9))

    def _with_balance(self, answer: str) -> str:
        return f"{answer}\n[{cost(self._left)} of ${self._allowed:g} is left to spend]"
