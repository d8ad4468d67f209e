"""From the causes that an index holds to problems, and from a problem's id back to its causes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from unspool.catalog.base import Hit, ListedRun, RunFilter
from unspool.catalog.matching import storable
from unspool.catalog.problems import Example, Problem
from unspool.model.foreign import derived_id
from unspool.model.runs import iso_time
from unspool.model.text import one_line

if TYPE_CHECKING:
    from unspool.analysis.problems.causes import Cause
    from unspool.analysis.problems.grouping import Group

# The commonest so many messages are grouped.
MOST_MESSAGES = 50_000
# An id begins as the keys of its causes do, so that only those need be read to find its runs.
_SHARED_DIGITS = 3

# Gives the keys of the causes that begin so, each with its number of runs.
KeysOf = Callable[[str], list[tuple[str, int]]]


class Grouped(NamedTuple):
    """A problem before its runs are counted. `keys` are those of its causes."""

    id: str
    pattern: str
    keys: list[str]


def all_grouped(keys_of: KeysOf) -> list[Grouped]:
    """From all runs of the store, so that a problem is the same in every query."""
    return [
        Grouped(_id(place, group.pattern), group.pattern, _keys(place, group.members))
        for place, group in _groups(keys_of(""))
    ]


def with_causes(where: RunFilter, keys_of: KeysOf) -> RunFilter:
    """Each `problem:ID` learns which causes it stands for."""
    terms = [
        replace(term, causes=tuple(_causes_of(term.text, keys_of)))
        if term.key == "problem" and not term.causes
        else term
        for term in where.terms
    ]
    return replace(where, terms=tuple(terms))


def _causes_of(id: str, keys_of: KeysOf) -> list[str]:
    """An id finds its runs also when later runs have changed how messages are grouped."""
    from unspool.analysis.problems.grouping import other_patterns

    groups = list(_groups(keys_of(id[:_SHARED_DIGITS])))
    for place, group in groups:
        if _id(place, group.pattern) == id:
            return _keys(place, group.members)
    return [
        key
        for place, group in groups
        if any(_id(place, pattern) == id for pattern in other_patterns(group))
        for key in _keys(place, group.members)
    ]


def _groups(counts: list[tuple[str, int]]) -> Iterator[tuple[str, Group]]:
    from unspool.analysis.problems.grouping import grouped

    places: dict[str, dict[str, int]] = defaultdict(dict)
    for key, count in counts:
        place, _, pattern = key.partition(" ")
        places[place][pattern] = count
    return ((place, group) for place, patterns in places.items() for group in grouped(patterns))


def _id(place: str, pattern: str) -> str:
    return (place[:_SHARED_DIGITS] + derived_id(place, pattern))[:10]


def _keys(place: str, members: list[tuple[str, ...]]) -> list[str]:
    return [f"{place} {''.join(words)}" for words in members]


def stored_causes(causes: Iterable[Cause]) -> str:
    return json.dumps([asdict(cause) | {"key": storable(cause.key)} for cause in causes])


def _first_cause(stored: str, keys: Container[str], id: str) -> dict[str, Any] | None:
    causes = json.loads(stored)
    causes = causes if isinstance(causes, list) else []  # Not yet indexed again.
    return next(
        (cause for cause in causes if cause["key"] in keys or cause["saved_id"] == id), None
    )


def point_at_problem(runs: list[ListedRun], stored: Iterable[str], where: RunFilter) -> None:
    """Each run's match becomes the span of the problem that was asked for, if one was."""
    asked = next((t for t in where.terms if t.key == "problem" and not t.negated), None)
    if asked is None:
        return
    keys = set(asked.causes)
    for run, causes in zip(runs, stored, strict=True):
        if cause := _first_cause(causes, keys, asked.text):
            span, row, message = cause["span"], cause["row"], cause["message"]
            run.match = Hit(run.id, span, "problem", "", run.status, message, row, run.name)


def problem_of(
    grouped: Grouped, first: float, last: float, trend: list[int], newest: dict[str, str]
) -> Problem:
    """`newest` has the `stored_causes` of a few of its runs, by their ids."""
    keys = set(grouped.keys)
    causes = {run: c for run, text in newest.items() if (c := _first_cause(text, keys, ""))}
    told = next(iter(causes.values()), {"head": "", "tail": "", "kind": "error"})
    return Problem(
        id=grouped.id,
        title=one_line(told["head"] + one_line(grouped.pattern, 200) + told["tail"], 500),
        count=sum(trend),
        first=iso_time(first),
        last=iso_time(last),
        runs=list(causes),
        kind=told["kind"],
        trend=trend,
        examples=[Example(run, cause["span"], cause["message"]) for run, cause in causes.items()],
        query=f"problem:{grouped.id}",
    )
