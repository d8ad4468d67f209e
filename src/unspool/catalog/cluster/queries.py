"""Lists and searches, filtered and ordered by the engine."""

from __future__ import annotations

import math
from collections.abc import Iterator
from heapq import merge
from itertools import chain, islice

from unspool.catalog import matching
from unspool.catalog.base import NEWEST, Hit, ListedRun, Order, Query
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.indexing import score_log
from unspool.catalog.cluster.selection import (
    MOST_WORDS,
    RUNNING,
    all_of,
    any_of,
    exactly,
    holding,
    ordering,
    since,
)
from unspool.catalog.documents import CALLS, Document, hit_of, hits_in
from unspool.catalog.listing import from_summary, time_so_far
from unspool.catalog.matching import storable
from unspool.model.scores import Score, current

# The engine can skip this far by itself.
_WINDOW = 10_000
_MATCHED_AT_ONCE = 200


def select_runs(
    connection: Connection, query: Json, limit: int | None, offset: int, order: Order = NEWEST
) -> tuple[list[ListedRun], int]:
    """One page, and the number of runs on all pages."""
    if order.by != "duration":
        return _page(connection, query, limit, offset, order)
    # The engine has no duration for a running run, so those are put in their places here.
    end = None if limit is None else offset + limit
    by_start = Order("started", ascending=not order.ascending)
    running, more = _page(connection, all_of([query, RUNNING]), end, 0, by_start)
    start = max(0, offset - len(running))
    wanted = None if end is None else end - start
    others = {"bool": {"filter": query, "must_not": RUNNING}}
    ended, count = _page(connection, others, wanted, start, order)

    def rank(run: ListedRun) -> float:
        took = time_so_far(run)
        return math.inf if took is None else took if order.ascending else -took

    return list(islice(merge(running, ended, key=rank), offset - start, wanted)), count + more


def _page(
    connection: Connection, query: Json, limit: int | None, offset: int, order: Order
) -> tuple[list[ListedRun], int]:
    body = {"query": query, "sort": ordering(order), "_source": ["summary.json", "summary.scores"]}
    end = None if limit is None else offset + limit
    if limit is not None and offset + limit <= _WINDOW:
        page = {"from": offset, "size": limit, "track_total_hits": True}
        found = connection.search(connection.runs, body | page)["hits"]
        hits, count = found["hits"], found["total"]["value"]
    else:
        hits = islice(chain.from_iterable(connection.hits(connection.runs, body, end)), offset, end)
        count = connection.count(connection.runs, query)
    return [_listed(hit) for hit in hits], count


def add_matches(connection: Connection, runs: list[ListedRun], words: list[str]) -> None:
    """Give each run its best text, ranked as `documents.best_hit` ranks them."""
    boosts = [(holding(word), 4) for word in words]
    boosts += [({"term": {"status": "failed"}}, 2), ({"terms": {"kind": CALLS}}, 1)]
    ranks = [{"constant_score": {"filter": test, "boost": boost}} for test, boost in boosts]
    for start in range(0, len(runs), _MATCHED_AT_ONCE):
        by_id = {run.id: run for run in runs[start : start + _MATCHED_AT_ONCE]}
        tests = [{"terms": {"run": [*by_id]}}, any_of([*map(holding, words)])]
        body = {
            "query": {"bool": {"filter": tests, "should": ranks}},
            "collapse": {"field": "run"},
            "sort": ["_score", "position"],
            "size": len(by_id),
        }
        for hit in connection.search(connection.days, body)["hits"]["hits"]:
            run = by_id[hit["_source"]["run"]]
            run.match = hit_of(run.id, storable(run.name[:300]), _document(hit["_source"]), words)


def _document(one: Json) -> Document:
    shown = one["shown"]
    place = shown["span"], shown["row"], one["kind"], shown["name"], one["status"]
    return Document(*place, is_note=False, time=one["time"], text=shown["text"])


def newest_scores(connection: Connection, name: str | None, limit: int | None) -> list[Score]:
    scored = {"exists": {"field": "scored_at"}}
    body = {"query": scored, "sort": [{"scored_at": "desc"}, {"id": "asc"}], "_source": "score_log"}
    found: list[Score] = []
    for page in connection.hits(connection.runs, body, limit):
        logs = (current(score_log(hit["_source"])) for hit in page)
        found += [score for log in logs for score in log if name in (None, score.name)]
        # No later run has a score that is newer than this page's last run's.
        if limit is not None and sum(s.time >= page[-1]["sort"][0] for s in found) >= limit:
            break
    return sorted(found, key=lambda score: score.time, reverse=True)[:limit][::-1]


def _listed(document: Json) -> ListedRun:
    summary = document["_source"]["summary"]
    return from_summary(summary["json"], summary.get("scores", "{}"))


def find(connection: Connection, query: Query) -> list[Hit]:
    return list(islice(_hits(connection, query), query.limit))


def _hits(connection: Connection, query: Query) -> Iterator[Hit]:
    terms = matching.terms_of(query.text)
    tests = exactly(run=query.run, kind=query.kind, status=query.status)
    tests += since("time", query.since or 0)  # A piece of a file has no time.
    tests += map(holding, terms[:MOST_WORDS])
    order = [{"run_started": "desc"}, {"run": "asc"}, {"position": "asc"}]
    for page in connection.hits(
        connection.days, {"query": all_of(tests), "sort": order}, query.limit
    ):
        found = [hit["_source"] for hit in page]
        # Texts are written before their head, and removed after it.
        heads = connection.get(connection.runs, sorted({one["run"] for one in found}), "summary")
        names = {head["_id"]: storable(_listed(head).name[:300]) for head in heads if head}
        for one in found:
            if one["run"] in names:
                yield from hits_in(one["run"], names[one["run"]], [_document(one)], query)
