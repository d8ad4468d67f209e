"""The shapes of the answers about many runs, and about the server itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from unspool.catalog.base import Indexing, ListedJson
from unspool.catalog.problems import Problems
from unspool.catalog.stats import Stats


class RunPage(TypedDict):
    """`count` is of all pages, and `problems` has a line for each damaged run.

    With `indexing`, the answer leaves out the runs that the index has not reached yet.
    """

    runs: list[ListedJson]
    problems: list[str]
    count: int
    indexing: Indexing | None


@dataclass
class StatsPage(Stats):
    damaged: list[str] = field(default_factory=list)
    indexing: Indexing | None = None


@dataclass
class ProblemPage(Problems):
    damaged: list[str] = field(default_factory=list)
    indexing: Indexing | None = None


class Matches(TypedDict):
    """Every span of one run that shows or holds the words, in the order of time."""

    spans: list[str]


class StoreFacts(TypedDict):
    """`place` is a folder's path, or a cluster's URL without its credentials.

    A `team` server has tokens, and runs get there by `push`. `keys` are the `meta.KEY` and
    `score.NAME` that runs have, the commonest first.
    """

    kind: Literal["folder", "cluster"]
    place: str
    team: bool
    keys: list[str]
    indexing: Indexing | None


class Session(TypedDict):
    """`author` is the name that the caller's scores get. A team's server has no experiments."""

    signed_in: bool
    may_sign_out: bool
    may_score: bool
    author: str | None
    has_experiments: bool
    may_experiment: bool


class Editable(TypedDict):
    """A model call's request as JSON text, and each of its `texts` with its place in words."""

    model: str
    texts: list[tuple[str, str]]
    request: str
