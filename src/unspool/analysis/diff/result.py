"""The differences between two runs, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Place:
    """A span of one of the two runs."""

    span: str
    row: int
    kind: str
    name: str
    agent: str | None


@dataclass
class Change:
    """One difference. `a` or `b` is None where only the other run has the step.

    `what` is added, removed, order, model, instructions, tools, settings, prompt, history, reply,
    arguments, input, result, error, status, route, context, query, state, retries or exit. `path`
    leads to the value that differs, and `before` and `after` show the text around the difference.
    `count` is how many steps have this same change.
    """

    what: str
    a: Place | None
    b: Place | None
    path: str = ""
    before: str | None = None
    after: str | None = None
    count: int = 1


@dataclass(kw_only=True)
class Ignored(Change):
    """What was unequal, or not looked at, and does not count. The first of `count` is shown.

    `reason` is `id` or `time` for what is new in every run, `unproven` for a UUID of a run that
    does not list those it made, `mask` for a masked value, `incidental` for a model's reasoning, a
    request's bookkeeping and changed files, `served` for the steps inside a call that a replay
    served, `storage` for a model call of a store that a replay stood in for, and `unchecked` for
    whole histories late in a long run.
    """

    reason: str


@dataclass
class Delta:
    """A figure of both runs. `change` is None unless both are known."""

    a: float | None
    b: float | None
    change: float | None


@dataclass
class Diff:
    """`reordered` counts the matched steps that ran in another order.

    That is a change only where both runs took them one after the other.
    """

    a: str
    b: str
    same: bool
    summary: str
    first_divergence: Change | None
    changes: list[Change] = field(default_factory=list)
    matched: int = 0
    reordered: int = 0
    totals: dict[str, Delta] = field(default_factory=dict)
    ignored: list[Ignored] = field(default_factory=list)
