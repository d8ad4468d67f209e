"""Problems and the values of labels, counted by the engine."""

from __future__ import annotations

from itertools import zip_longest

from unspool.catalog import problems
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.selection import all_of, named
from unspool.catalog.labels import label_name
from unspool.model.runs import iso_time

# Each shard offers this many values, so that the counts of the largest are exact.
_OFFERED = 10_000
_STARTED = {"field": "labels.number"}


def _of_labels(connection: Connection, query: Json, labels: Json, wanted: Json) -> Json:
    """The `wanted` aggregations of these labels, and the number of the query's `runs`."""
    inner = {"chosen": {"filter": labels, "aggs": wanted}}
    outer = {"labels": {"nested": {"path": "labels"}, "aggs": inner}}
    body = {"query": query, "size": 0, "aggs": outer, "track_total_hits": True}
    reply = connection.search(connection.runs, body)
    return {**reply["aggregations"]["labels"]["chosen"], "runs": reply["hits"]["total"]["value"]}


def _commonest(limit: int) -> Json:
    return {"terms": {"field": "labels.value", "size": max(1, limit), "shard_size": _OFFERED}}


def label_values(
    connection: Connection, name: str, start: str, limit: int
) -> list[tuple[str, int]]:
    prefix = {"prefix": {"labels.value": {"value": start, "case_insensitive": True}}}
    labels = all_of([named(label_name(name)), *([prefix] if start else [])])
    found = _of_labels(connection, all_of([]), labels, {"values": _commonest(limit)})
    return [(bucket["key"], bucket["doc_count"]) for bucket in found["values"]["buckets"]]


def select_problems(connection: Connection, query: Json, limit: int) -> problems.Problems:
    labels = named("problem")
    extent = _of_labels(connection, query, labels, {"times": {"stats": _STARTED}})
    count, times = extent["runs"], extent["times"]
    if not times["count"]:
        return problems.Problems(runs=count)
    cuts = problems.step_starts(times["min"], times["max"])[1:]
    steps = [
        {"range": {"labels.number": {"gte": start, "lt": end}}}
        for start, end in zip_longest([None, *cuts], cuts)
    ]
    newest = {"size": problems.EXAMPLES, "sort": {"labels.number": "desc"}, "_source": False}
    of_each = {
        "times": {"stats": _STARTED},
        "trend": {"filters": {"filters": steps}},
        "newest": {"top_hits": newest},
    }
    wanted = {"values": _commonest(limit + 1) | {"aggs": of_each}}
    buckets = _of_labels(connection, query, labels, wanted)["values"]["buckets"]
    runs = {b["key"]: [hit["_id"] for hit in b["newest"]["hits"]["hits"]] for b in buckets}
    heads = connection.get(connection.runs, sorted(set().union(*runs.values())), "summary.causes")
    causes = {h["_id"]: h["_source"].get("summary", {}).get("causes", "{}") for h in heads if h}
    found = [
        problems.problem_of(
            bucket["key"],
            bucket["times"]["min"],
            bucket["times"]["max"],
            [step["doc_count"] for step in bucket["trend"]["buckets"]],
            {run: causes[run] for run in runs[bucket["key"]] if run in causes},
        )
        for bucket in buckets[:limit]
    ]
    start, end = iso_time(times["min"]), iso_time(times["max"])
    return problems.Problems(found, count, len(buckets) > limit, start, end)
