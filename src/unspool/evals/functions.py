"""`--check`: the user's own functions, which see served calls as they were when they were real."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from unspool.analysis.build.totals import add_up
from unspool.analysis.load import Follower
from unspool.analysis.replays import is_served
from unspool.evals.outcome import Outcome, full_time
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr
from unspool.model.runs import Run
from unspool.model.scores import Value
from unspool.values.importing import find_object

Check = Callable[[Run], Any]


def named_check(check: Check | str) -> tuple[str, Check]:
    try:
        function = find_object(check) if isinstance(check, str) else check
    except UnspoolError:
        raise
    except Exception as error:
        raise UnspoolError(f"cannot import `{check}`: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise UnspoolError(f"`{check}` is no function", hint="a check takes a run, and scores it")
    name = getattr(function, "__name__", type(function).__name__)
    return (f"check at line {function.__code__.co_firstlineno}" if "<" in name else name), function


def score(function: Check, run: Run) -> tuple[Value, str | None]:
    given = function(run)
    given = asyncio.run(given) if asyncio.iscoroutine(given) else given
    value, comment = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    value = value.item() if hasattr(value, "item") else value  # A scalar of NumPy.
    if not isinstance(value, bool | int | float | str) or value != value:  # noqa: PLR0124
        raise TypeError(f"it must give a number, a boolean or a text, and gave {value!r}")
    return value, None if comment is None else str(comment)


def run_to_score(outcome: Outcome) -> Run:
    """A copy in which each call has its full cost and time, and no tool has spans beneath it.

    Otherwise a new run would be cheaper, quicker and shorter for being served.
    """
    assert outcome.run.path is not None
    run = Follower(outcome.run.path, outcome.settings.prices).refresh()
    for span in run.spans:
        if span.attrs.get(Attr.TAPED):
            span.children = []
        if is_served(span) and span.ended is not None:
            saved_s = (full_time(span) or 0) - (span.duration_s or 0)
            for each in (span, *run.ancestors(span)):
                each.ended = each.ended and each.ended + saved_s
            run.duration_s = run.duration_s and run.duration_s + saved_s
            if span.call:
                span.call.cost_usd = outcome.full_cost(span)
    rows = list(run.walk())
    left = set(rows)
    run.spans = [span for span in run.spans if span in left]
    add_up(run, rows, {span.id for span in rows if span.status == "paused"})
    return run
