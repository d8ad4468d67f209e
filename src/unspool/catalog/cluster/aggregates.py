"""Statistics, added up by the engine from the tallies that each run's head holds."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.schema import SUMS
from unspool.catalog.cluster.selection import all_of, named
from unspool.catalog.labels import label_name
from unspool.catalog.stats import NO_KEY, Spread, Stats, StatsRow, finished, is_label

_DIGITS = 3
_PAGE = 100
_MAY_BE_UNKNOWN = ("input_tokens", "output_tokens", "cached_tokens", "cost_usd")
_TIMES = ("latency", "first_token")
_PERCENTILES = {"percents": [50, 95], "hdr": {"number_of_significant_value_digits": _DIGITS}}
_REPLAYS: Json = {"replays": {"filter": {"term": {"is_replay": True}}}}
_MEASURES = {
    **{name: {"stats": {"field": f"tallies.{name}"}} for name in (*SUMS, *_TIMES)},
    **{f"{n}_at": {"percentiles": {"field": f"tallies.{n}", **_PERCENTILES}} for n in _TIMES},
}
# Each run has one tally for its day, so together those make the total.
_WHOLE = {"total": {"filter": {"exists": {"field": "tallies.day"}}, "aggs": _MEASURES}}


def stats(connection: Connection, query: Json, by: str | None) -> Stats:
    seconds = {name: {"sum": {"field": name}} for name in ("model_s", "tool_s")}
    found = _aggregate(connection, query, _WHOLE, seconds | _REPLAYS)
    total = _row("total", "total", found["tallies"]["total"])
    if by and is_label(by):
        rows = list(_rows_of_label(connection, query, by))
    else:
        groupings = [by] if by else ["model", "tool"]
        rows = [row for one in groupings for row in _rows(connection, query, one)]
    model_s, tool_s = (round(found[name]["value"], 6) for name in seconds)
    replays = found["replays"]["doc_count"]
    return finished(Stats(by, total.count, total, model_s, tool_s, rows, replays=replays))


def _aggregate(connection: Connection, query: Json, of_tallies: Json, of_runs: Json) -> Json:
    wanted = {"tallies": {"nested": {"path": "tallies"}, "aggs": of_tallies}, **of_runs}
    reply = connection.search(connection.runs, {"query": query, "size": 0, "aggs": wanted})
    found: Json = reply["aggregations"]
    return found


def _rows(connection: Connection, query: Json, by: str) -> Iterator[StatsRow]:
    keys = {"size": _PAGE, "sources": [{"key": {"terms": {"field": f"tallies.{by}"}}}]}
    while True:
        wanted = {"rows": {"composite": keys, "aggs": _MEASURES}}
        page = _aggregate(connection, query, wanted, {})["tallies"]["rows"]
        yield from (_row(by, bucket["key"]["key"], bucket) for bucket in page["buckets"])
        if len(page["buckets"]) < _PAGE:
            return
        keys["after"] = page["after_key"]


def _rows_of_label(connection: Connection, query: Json, by: str) -> Iterator[StatsRow]:
    name = named(label_name(by))
    lacking = {"bool": {"must_not": {"nested": {"path": "labels", "query": name}}}}
    yield _row(
        by, NO_KEY, _aggregate(connection, all_of([query, lacking]), _WHOLE, {})["tallies"]["total"]
    )
    of_runs = {
        "reverse_nested": {},
        "aggs": {"tallies": {"nested": {"path": "tallies"}, "aggs": _WHOLE}},
    }
    values = {"field": "labels.value", "size": _PAGE, "order": {"_key": "asc"}}
    later: list[Json] = []
    while True:
        rows = {"rows": {"terms": values, "aggs": {"runs": of_runs}}}
        page = {"page": {"filter": all_of([name, *later]), "aggs": rows}}
        wanted = {"labels": {"nested": {"path": "labels"}, "aggs": page}}
        reply = connection.search(connection.runs, {"query": query, "size": 0, "aggs": wanted})
        buckets = reply["aggregations"]["labels"]["page"]["rows"]["buckets"]
        yield from (_row(by, one["key"], one["runs"]["tallies"]["total"]) for one in buckets)
        if len(buckets) < _PAGE:
            return
        later = [{"range": {"labels.value": {"gt": buckets[-1]["key"]}}}]


def _row(by: str, key: str, found: Json) -> StatsRow:
    sums = {name: round(found[name]["sum"], 10 if name == "cost_usd" else None) for name in SUMS}
    sums |= {name: None for name in _MAY_BE_UNKNOWN if not found[name]["count"]}
    rate = round(sums["errors"] / sums["count"], 4) if sums["count"] else None
    latency, first_token = (_spread(found[name], found[f"{name}_at"]) for name in _TIMES)
    return StatsRow(by, key, error_rate=rate, latency=latency, first_token=first_token, **sums)


def _spread(extremes: Json, percentiles: Json) -> Spread:
    if not extremes["count"]:
        return Spread()
    near = (float(f"{percentiles['values'][at]:.{_DIGITS}g}") for at in ("50.0", "95.0"))
    p50_s, p95_s = (min(max(value, extremes["min"]), extremes["max"]) for value in near)
    return Spread(p50_s, p95_s, extremes["max"])
