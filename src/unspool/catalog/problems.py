"""A problem is one cause over many runs. Both kinds of catalog put theirs together here."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from unspool.model.runs import iso_time

if TYPE_CHECKING:
    from unspool.analysis.problems import Cause

EXAMPLES = 3
TREND_STEPS = 12
MOST_PROBLEMS = 500


@dataclass
class Example:
    run: str
    span: str | None
    message: str


@dataclass
class Problem:
    """`count` is of runs, and `first` and `last` say when they began, in ISO 8601.

    `runs` and `examples` are the newest few, and `query` finds them all. `trend` counts them in
    equal steps of time, which are the same for all problems of one answer.
    """

    id: str
    title: str
    count: int
    first: str
    last: str
    runs: list[str]
    kind: str
    trend: list[int]
    examples: list[Example]
    query: str


@dataclass
class Problems:
    """The largest first. `runs` were looked at, and each trend goes from `start` to `end`."""

    problems: list[Problem] = field(default_factory=list)
    runs: int = 0
    more: bool = False
    start: str | None = None
    end: str | None = None


def step_starts(start: float, end: float) -> list[float]:
    return [start + (end - start) * step / TREND_STEPS for step in range(TREND_STEPS)]


def stored_causes(causes: Iterable[Cause]) -> str:
    return json.dumps({cause.id: asdict(cause) for cause in causes})


def problem_of(
    id: str, first: float, last: float, trend: list[int], newest: dict[str, str]
) -> Problem:
    """`newest` has the `stored_causes` of a few of its runs, by their ids."""
    causes = {run: cause for run, text in newest.items() if (cause := json.loads(text).get(id))}
    told = next(iter(causes.values()), {"title": "(its runs have just changed)", "kind": "error"})
    return Problem(
        id=id,
        title=told["title"],
        count=sum(trend),
        first=iso_time(first),
        last=iso_time(last),
        runs=list(causes),
        kind=told["kind"],
        trend=trend,
        examples=[Example(run, cause["span"], cause["message"]) for run, cause in causes.items()],
        query=f"problem:{id}",
    )
