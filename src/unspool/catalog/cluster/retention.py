"""Remove old runs from the cluster: whole days at once, so mostly by dropping indices."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import NamedTuple

from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.heads import day_of, read_heads
from unspool.catalog.cluster.indexing import ONLY_EVAL_SCORES
from unspool.catalog.cluster.writing import Change, Writer, if_stored
from unspool.settings import load_settings

_DAY_S = 86400
# In place of a day, for scored runs that have outlived theirs. It sorts after every date.
_KEPT = "kept"


class Expired(NamedTuple):
    """`before` is the first UTC day that stays. `scored` counts the older runs that stay too."""

    runs: int
    before: str
    scored: int


def expire(
    connection: Connection, older_than_s: float, *, dry_run: bool = False, scored_too: bool = False
) -> Expired:
    """No day goes that has a running run, nor any day after it."""
    connection.refresh(connection.runs)
    running = {"query": {"exists": {"field": "due"}}, "sort": {"started": "asc"}, "size": 1}
    oldest = connection.search(connection.runs, running | {"_source": False})["hits"]["hits"]
    cutoff = max(0, min([time.time() - older_than_s, *(hit["sort"][0] for hit in oldest)]))
    cutoff -= cutoff % _DAY_S
    before = day_of(cutoff)
    tests = [{"range": {"started": {"lt": cutoff}}}, {"range": {"day": {"lt": before}}}]
    old = {"bool": {"should": tests}}
    label = {"term": {"labels.name": ONLY_EVAL_SCORES.name}}
    by_an_eval = {"nested": {"path": "labels", "query": label}}
    by_a_person = {"bool": {"filter": {"exists": {"field": "scored_at"}}, "must_not": by_an_eval}}
    scored = [] if scored_too else [by_a_person]
    going: Json = {"bool": {"filter": old, "must_not": scored}}
    count, with_scored = (connection.count(connection.runs, query) for query in (going, old))
    if not dry_run:
        _drop_from_kept(connection, going)
        _remove(connection, connection.runs, going)
        # Only now, so that a run that was scored meanwhile is among them.
        _move_to_kept(connection, old)
        _drop_days(connection, cutoff)
    return Expired(count, before, with_scored - count)


def _drop_days(connection: Connection, cutoff: float) -> None:
    for index in connection.request("GET", f"/{connection.days}/_alias"):
        if index < connection.day(day_of(cutoff)):
            connection.request("DELETE", f"/{index}", ignore=(404,))
    # Runs that came long after they began lie in a later day's index.
    connection.refresh(connection.days)
    old, kept = (
        {"range": {"run_started": {"lt": cutoff}}},
        {"term": {"_index": connection.day(_KEPT)}},
    )
    _remove(connection, connection.days, {"bool": {"filter": old, "must_not": kept}})


def _move_to_kept(connection: Connection, old: Json) -> None:
    """Copy the pieces of the old runs that are left to one index, so that their days can go."""
    query = {"bool": {"filter": old, "must_not": {"term": {"day": _KEPT}}}}
    writer, kept = Writer(connection, load_settings().prices), connection.day(_KEPT)
    for ids in _ids(connection, query):
        connection.prepare(kept)
        connection.refresh(connection.days)
        days = {run.head.day for run in read_heads(connection, ids, "head").values()} - {_KEPT}
        texts = {"exists": {"field": "position"}}
        pieces = {"bool": {"filter": {"terms": {"run": ids}}, "must_not": texts}}
        source = {"index": [*map(connection.day, days)], "query": pieces, "size": 20}
        if days:
            _task(connection, "/_reindex", {"source": source, "dest": {"index": kept}})
        moved = writer.update(dict.fromkeys(ids, if_stored(Change(day=_KEPT))))
        if refusals := [outcome.refused for outcome in moved.values() if outcome.refused]:
            raise connection.failure(None, f"a scored run cannot be kept: {refusals[0]}")


def _drop_from_kept(connection: Connection, going: Json) -> None:
    for ids in _ids(connection, {"bool": {"filter": [going, {"term": {"day": _KEPT}}]}}):
        connection.refresh(connection.day(_KEPT))
        _remove(connection, connection.day(_KEPT), {"terms": {"run": ids}})


def _ids(connection: Connection, query: Json) -> Iterator[list[str]]:
    body = {"query": query, "sort": "id", "_source": False}
    return ([hit["_id"] for hit in page] for page in connection.hits(connection.runs, body, None))


def _remove(connection: Connection, index: str, query: Json) -> None:
    _task(connection, f"/{index}/_delete_by_query", {"query": query, "conflicts": "proceed"})


def _task(connection: Connection, path: str, body: Json) -> None:
    """As a task of the cluster's, since a day of a large fleet takes longer than a request may."""
    task = connection.request("POST", path, body, wait_for_completion="false", refresh="true")
    while not (state := connection.request("GET", f"/_tasks/{task['task']}"))["completed"]:
        time.sleep(0.2)
    if problem := state.get("error") or state["response"]["failures"]:
        raise connection.failure(None, problem)
