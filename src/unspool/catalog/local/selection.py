"""A filter as SQL, and the lists, problems and labels of the runs that it selects."""

from __future__ import annotations

import heapq
import json
import re
import sqlite3
import time
from bisect import bisect_left
from collections import defaultdict
from functools import partial
from itertools import pairwise
from typing import Any

from unspool.catalog import causes, problems
from unspool.catalog.base import ListedRun, Order, RunFilter
from unspool.catalog.labels import label, label_name, sorting_label
from unspool.catalog.listing import from_summary
from unspool.catalog.local import fulltext
from unspool.catalog.matching import fold, storable
from unspool.catalog.terms import FIGURES, META, Term, is_id, words_in
from unspool.model.runs import iso_time

_Sql = tuple[str, list[Any]]
_LISTED = "id IS NOT NULL"
_LABELLED = "key IN (SELECT run FROM labels WHERE name = ? AND {})"
_COLUMNS = ("started", *FIGURES)
_NO_LIMIT = 2**62
_TIME_SO_FAR = "CASE status WHEN 'running' THEN max(0, ? - started) ELSE duration END"


def selection(connection: sqlite3.Connection, where: RunFilter) -> _Sql:
    """The condition on `runs`, and its parameters."""
    where = causes.with_causes(where, partial(_cause_keys, connection))
    tests = [_test(term) for term in (*_flags_as_terms(where), *where.terms)]
    for word in fold(storable(where.text or "")).split()[:50]:
        tests.append(("instr((SELECT words FROM details WHERE run = key), ?)", [word]))
    condition = " AND ".join([_LISTED, *(sql for sql, _ in tests)])
    return condition, [value for _, values in tests for value in values]


def _flags_as_terms(where: RunFilter) -> list[Term]:
    exact = {"status": where.status, "group": where.group}
    exact |= {META + key: value for key, value in where.meta.items()}
    found = [Term("is", key, value) for key, value in exact.items() if value is not None]
    if where.name:
        found.append(Term("part", "name", fold(storable(where.name))))
    if where.since is not None:
        found.append(Term("range", "started", bounds=((">=", where.since),)))
    return found


def _test(term: Term) -> _Sql:
    values: list[Any]
    if term.test == "word":
        keys, values = fulltext.runs_with(term.text)
        if is_id(term.text):
            keys, values = (
                f"{keys} UNION ALL SELECT key FROM runs WHERE id GLOB ?",
                [*values, f"{term.text}*"],
            )
        sql = f"key IN ({keys})"
    elif term.test == "part":
        sql, values = "instr(folded_name, ?) > 0", [term.text]
    elif term.key == "duration":
        ((sign, bound),) = term.bounds
        sql = f"(duration {sign} ? OR status = 'running' AND {_TIME_SO_FAR} {sign} ?)"
        values = [bound, time.time(), bound]
    elif term.test == "range":
        column = term.key if term.key in _COLUMNS else "number"
        sql = " AND ".join(f"{column} {sign} ?" for sign, _ in term.bounds)
        values = [bound for _, bound in term.bounds]
        if column == "number":
            sql, values = _LABELLED.format(sql), [label_name(term.key), *values]
    elif term.key == "problem":
        among = _LABELLED.format("value IN (SELECT value FROM json_each(?))")
        sql = f"({among} OR {_LABELLED.format('value = ?')})"
        values = ["cause", json.dumps(term.causes), "problem", term.text]
    elif term.key == "status":
        sql, values = "status = ?", [term.text]
    else:
        sql, values = _LABELLED.format("value = ?"), [*label(term.key, term.text)[:2]]
    return f"({sql}) IS NOT TRUE" if term.negated else sql, values


def _ordering(connection: sqlite3.Connection, order: Order) -> _Sql:
    """What is unknown comes last, either way."""
    way = "ASC NULLS LAST" if order.ascending else "DESC"
    if order.by == "started":
        return f"started {way}, id", []
    running = "SELECT 1 FROM runs WHERE status = 'running'"
    if order.by == "duration" and connection.execute(running).fetchone():  # Else the index serves.
        return f"{_TIME_SO_FAR} {way}, started DESC, id", [time.time()]
    if order.by in _COLUMNS:
        return f"{order.by} {way}, started DESC, id", []
    number, value = (
        f"(SELECT {column} FROM labels WHERE run = key AND name = ?) {way}"
        for column in ("number", "value")
    )
    return f"{number}, {value}, started DESC, id", [sorting_label(order.by)] * 2


def _selected(connection: sqlite3.Connection, where: RunFilter) -> tuple[_Sql, int]:
    """The condition and the number of its runs. Words are looked up once, for all that follows."""
    condition, values = selection(connection, where)
    if not words_in(where.terms):
        count = connection.execute(f"SELECT count(*) FROM runs WHERE {condition}", values)
        return (condition, values), count.fetchone()[0]
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS selected(run INTEGER PRIMARY KEY)")
    connection.execute("DELETE FROM selected")
    rows = connection.execute(
        f"INSERT INTO selected SELECT key FROM runs WHERE {condition}", values
    )
    # With the plus sign, the engine walks the index of the order and stops at the limit.
    return (f"{'+' * (rows.rowcount > 2000)}key IN selected", []), rows.rowcount


def select_runs(
    connection: sqlite3.Connection, where: RunFilter, order: Order, limit: int | None, offset: int
) -> tuple[list[ListedRun], int]:
    """One page, and the number of runs on all pages."""
    where = causes.with_causes(where, partial(_cause_keys, connection))
    (condition, values), count = _selected(connection, where)
    ordering, sorted_by = _ordering(connection, order)
    page = [_NO_LIMIT if limit is None else min(limit, _NO_LIMIT), min(offset, _NO_LIMIT)]
    keys = connection.execute(
        f"SELECT key, name FROM runs WHERE {condition} ORDER BY {ordering} LIMIT ? OFFSET ?",
        [*values, *sorted_by, *page],
    )
    found, words = [], words_in(where.terms)
    for key, name in (rows := keys.fetchall()):
        row = connection.execute("SELECT summary, scores FROM details WHERE run = ?", (key,))
        found.append(run := from_summary(*row.fetchone()))
        run.match = fulltext.best_match(connection, key, run.id, name, words) if words else None
    one = "SELECT causes FROM details WHERE run = ?"
    stored = (connection.execute(one, (key,)).fetchone()[0] for key, _ in rows)
    causes.point_at_problem(found, stored, where)
    return found, count


def label_values(
    connection: sqlite3.Connection, name: str, start: str, limit: int
) -> list[tuple[str, int]]:
    return connection.execute(
        "SELECT value, count(*) FROM labels WHERE name = ? AND value LIKE ? ESCAPE '\\'"
        " GROUP BY value ORDER BY 2 DESC, 1 LIMIT ?",
        (label_name(name), re.sub(r"[\\%_]", r"\\\g<0>", start) + "%", limit),
    ).fetchall()


def _cause_keys(connection: sqlite3.Connection, start: str) -> list[tuple[str, int]]:
    return label_values(connection, "cause", start, causes.MOST_MESSAGES)


def select_problems(
    connection: sqlite3.Connection, where: RunFilter, limit: int
) -> problems.Problems:
    (condition, values), count = _selected(connection, where)
    among = "" if condition == _LISTED else f"AND +run IN (SELECT key FROM runs WHERE {condition})"
    struck: dict[str, set[tuple[float, int]]] = defaultdict(set)
    rows = f"SELECT value, number, run FROM labels WHERE name = 'cause' {among}"
    for cause, started, key in connection.execute(rows, values):
        struck[cause].add((started, key))
    groups = {one.id: one for one in causes.all_grouped(partial(_cause_keys, connection))}
    sightings = {
        id: seen
        for id, group in groups.items()
        if (seen := sorted({each for cause in group.keys for each in struck[cause]}))
    }
    if not sightings:
        return problems.Problems(runs=count)
    start = min(seen[0][0] for seen in sightings.values())
    end = max(seen[-1][0] for seen in sightings.values())
    found = []
    for id in heapq.nsmallest(limit, sightings, key=lambda id: (-len(sightings[id]), id)):
        seen = sightings[id]
        cuts = [bisect_left(seen, (moment, 0)) for moment in problems.step_starts(start, end)]
        trend = [after - before for before, after in pairwise([*cuts, len(seen)])]
        one = "SELECT id, causes FROM runs JOIN details ON run = key WHERE key = ?"
        newest = [key for _, key in reversed(seen[-problems.EXAMPLES :])]
        told = dict(connection.execute(one, (key,)).fetchone() for key in newest)
        found.append(causes.problem_of(groups[id], seen[0][0], seen[-1][0], trend, told))
    return problems.Problems(found, count, len(sightings) > limit, iso_time(start), iso_time(end))
