"""Remove old runs from the cluster: whole days at once, so mostly by dropping indices."""

from __future__ import annotations

import time
from typing import NamedTuple

from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.heads import day_of

_DAY_S = 86400


class Expired(NamedTuple):
    """`before` is the first UTC day that stays."""

    runs: int
    before: str


def expire(connection: Connection, older_than_s: float, *, dry_run: bool = False) -> Expired:
    """No day goes that has a running run, nor any day after it."""
    connection.refresh(connection.runs)
    running = {"query": {"exists": {"field": "due"}}, "sort": {"started": "asc"}, "size": 1}
    oldest = connection.search(connection.runs, running | {"_source": False})["hits"]["hits"]
    cutoff = max(0, min([time.time() - older_than_s, *(hit["sort"][0] for hit in oldest)]))
    cutoff -= cutoff % _DAY_S
    before = day_of(cutoff)
    tests = [{"range": {"started": {"lt": cutoff}}}, {"range": {"day": {"lt": before}}}]
    old = {"query": {"bool": {"should": tests}}}
    count = connection.request("POST", f"/{connection.runs}/_count", old)["count"]
    if dry_run:
        return Expired(count, before)
    _remove(connection, connection.runs, old)
    for index in connection.request("GET", f"/{connection.days}/_alias"):
        if index < connection.day(before):
            connection.request("DELETE", f"/{index}", ignore=(404,))
    # Runs that came long after they began lie in a later day's index.
    connection.refresh(connection.days)
    _remove(connection, connection.days, {"query": {"range": {"run_started": {"lt": cutoff}}}})
    return Expired(count, before)


def _remove(connection: Connection, index: str, body: Json) -> None:
    """As a task of the cluster's, since a day of a large fleet takes longer than a request may."""
    options: Json = {"conflicts": "proceed", "wait_for_completion": "false", "refresh": "true"}
    task = connection.request("POST", f"/{index}/_delete_by_query", body, **options)["task"]
    while not (state := connection.request("GET", f"/_tasks/{task}"))["completed"]:
        time.sleep(0.2)
    if problem := state.get("error") or state["response"]["failures"]:
        raise connection.failure(None, problem)
