"""What each action of the inspector does. It is loaded with the first one."""

from __future__ import annotations

import json
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from unspool.experiments.account import Account
from unspool.experiments.request import Request, request_of
from unspool.experiments.trying import body_from, changed, editable_texts, try_changed
from unspool.experiments.why import Inquiry
from unspool.model.errors import FormatError, UnspoolError
from unspool.model.runs import Run
from unspool.providers.loose import string
from unspool.server.answers import Editable
from unspool.server.commands import output_of, suite_name
from unspool.server.jobs import Job, Order
from unspool.settings import load_settings
from unspool.store.locate import SUFFIX, run_path, store_of
from unspool.store.reader import read_header


def editable(order: Order, run: Run) -> Editable:
    found = _edited(order, run)
    return {
        "model": found.model,
        "texts": [(each.where, each.value) for each in editable_texts(found.body)],
        "request": json.dumps(found.body, indent=2, ensure_ascii=False),
    }


def _edited(order: Order, run: Run) -> Request:
    recorded = request_of(run, run.span(order.span or ""))
    body = recorded.body if order.request is None else body_from(order.request)
    texts = enumerate(editable_texts(body))
    body = changed(body, {each: order.texts[n] for n, each in texts if n in order.texts})
    return recorded.with_body(body, order.model or string(body.get("model")))


def carry_out(order: Order, run: Run, store: Path, job: Job, cancelled: threading.Event) -> None:
    if order.action == "keep":
        words = ["keep", _named(run), f"--suite={suite_name(order.suite)}"]
        job.said = output_of(words, store, cancelled.is_set)
        return
    if job.span is None:
        raise UnspoolError(f"`{order.action}` needs a span")
    if order.action == "fork":
        return _fork(run, store, job, cancelled)
    account = Account(load_settings(dir=store))

    def progress() -> None:
        job.calls, job.cost_usd = account.calls, account.cost_usd

    account.cancelled, account.on_change = cancelled, progress
    if order.action == "why":
        inquiry = Inquiry(run, account, announce=partial(setattr, job, "said"))
        job.why = inquiry.answer(job.span, order.text, follow=order.follow)
        return
    job.tried = try_changed(_edited(order, run), run.by_id[job.span], order.times, account)


def _named(run: Run) -> str:
    """A suite's run is in no store."""
    return run.id if run.path is None or store_of(run.path) else str(run.path.absolute())


def _fork(run: Run, store: Path, job: Job, cancelled: threading.Event) -> None:
    def today() -> set[Path]:
        return set(run_path(store, "", time.time()).parent.glob(f"*{SUFFIX}"))

    seen = today()

    def look_for_it() -> bool:
        for path in today() - seen if job.fork is None else ():
            seen.add(path)
            with suppress(FormatError, OSError):
                if f'"replay_of":"{run.id}"'.encode() in bytes(read_header(path).data):
                    job.fork = path.stem
        return cancelled.is_set()

    job.said = output_of(["replay", _named(run), f"--from={job.span}"], store, look_for_it)
    look_for_it()
