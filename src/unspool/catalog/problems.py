"""A problem is one cause over many runs."""

from __future__ import annotations

from dataclasses import dataclass, field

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
