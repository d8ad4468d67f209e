"""Problems and the values of labels, counted by the engine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from unspool.catalog import causes, problems
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.selection import all_of, named, with_cause
from unspool.catalog.labels import label_name
from unspool.model.runs import iso_time

# Each shard offers this many values, so that the counts of the largest are exact.
_OFFERED = 10_000
_SPARE = 50
_STARTED = {"field": "labels.number"}


def _of_labels(connection: Connection, query: Json, labels: Json, wanted: Json) -> Json:
    """The `wanted` aggregations of these labels, and the number of the query's `runs`."""
    inner = {"chosen": {"filter": labels, "aggs": wanted}}
    outer = {"labels": {"nested": {"path": "labels"}, "aggs": inner}}
    body = {"query": query, "size": 0, "aggs": outer, "track_total_hits": True}
    reply = connection.search(connection.runs, body)
    return {**reply["aggregations"]["labels"]["chosen"], "runs": reply["hits"]["total"]["value"]}


def _commonest(limit: int) -> Json:
    return {
        "terms": {
            "field": "labels.value",
            "size": max(1, limit),
            "shard_size": max(limit, _OFFERED),
        }
    }


def label_values(
    connection: Connection, name: str, start: str, limit: int
) -> list[tuple[str, int]]:
    prefix = {"prefix": {"labels.value": {"value": start, "case_insensitive": True}}}
    labels = all_of([named(label_name(name)), *([prefix] if start else [])])
    found = _of_labels(connection, all_of([]), labels, {"values": _commonest(limit)})
    return [(bucket["key"], bucket["doc_count"]) for bucket in found["values"]["buckets"]]


def cause_keys(connection: Connection, start: str) -> list[tuple[str, int]]:
    return label_values(connection, "cause", start, causes.MOST_MESSAGES)


def stored_causes(connection: Connection, runs: list[str]) -> Iterator[str]:
    for head in connection.get(connection.runs, runs, "summary.causes"):
        yield head["_source"].get("summary", {}).get("causes", "[]") if head else "[]"


def select_problems(connection: Connection, query: Json, limit: int) -> problems.Problems:
    wanted = {"times": {"stats": _STARTED}, "values": _commonest(causes.MOST_MESSAGES)}
    extent = _of_labels(connection, query, named("cause"), wanted)
    count, times = extent["runs"], extent["times"]
    if not times["count"]:
        return problems.Problems(runs=count)
    runs_with = Counter({one["key"]: one["doc_count"] for one in extent["values"]["buckets"]})
    # A run may have several of a problem's causes, so these sums only choose which to count.
    sized = [
        (-size, group)
        for group in causes.all_grouped(partial(cause_keys, connection))
        if (size := sum(runs_with[key] for key in group.keys))
    ]
    groups = [group for _, group in sorted(sized)[: limit + _SPARE]]
    cuts = problems.step_starts(times["min"], times["max"])[1:]
    counted = _counted(connection, query, groups, cuts)
    largest = sorted(counted, key=lambda each: (-each[1]["doc_count"], each[0].id))[:limit]
    runs = {g.id: [hit["_id"] for hit in bucket["newest"]["hits"]["hits"]] for g, bucket in largest}
    ids = sorted(set().union(*runs.values()))
    told = dict(zip(ids, stored_causes(connection, ids), strict=True))
    found = [
        causes.problem_of(
            group,
            bucket["times"]["min"],
            bucket["times"]["max"],
            [step["doc_count"] for step in bucket["trend"]["buckets"]],
            {run: told[run] for run in runs[group.id]},
        )
        for group, bucket in largest
    ]
    start, end = iso_time(times["min"]), iso_time(times["max"])
    return problems.Problems(found, count, len(sized) > limit, start, end)


def _counted(
    connection: Connection, query: Json, groups: list[causes.Grouped], cuts: list[float]
) -> list[tuple[causes.Grouped, Json]]:
    steps = [
        {"range": {"started": {"gte": start, "lt": end}}}
        for start, end in zip_longest([None, *cuts], cuts)
    ]
    newest = {"size": problems.EXAMPLES, "sort": {"started": "desc"}, "_source": False}
    of_each = {
        "times": {"stats": {"field": "started"}},
        "trend": {"filters": {"filters": steps}},
        "newest": {"top_hits": newest},
    }
    each = {"filters": {"filters": [with_cause(group.keys) for group in groups]}, "aggs": of_each}
    reply = connection.search(connection.runs, {"query": query, "size": 0, "aggs": {"each": each}})
    buckets = reply["aggregations"]["each"]["buckets"]
    return [pair for pair in zip(groups, buckets, strict=True) if pair[1]["doc_count"]]
