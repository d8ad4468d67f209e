"""Statistics, added up by the engine from the tallies that each run's head holds."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.schema import SUMS
from unspool.catalog.stats import Spread, Stats, StatsRow, in_order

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


def stats(connection: Connection, query: Json, by: str | None) -> Stats:
    # Each run has one tally for its day, so together those make the total.
    once = {"filter": {"exists": {"field": "tallies.day"}}, "aggs": _MEASURES}
    seconds = {name: {"sum": {"field": name}} for name in ("model_s", "tool_s")}
    found = _aggregate(connection, query, {"total": once}, seconds | _REPLAYS)
    total = _row("total", "total", found["tallies"]["total"])
    rows = [
        row for one in ([by] if by else ["model", "tool"]) for row in _rows(connection, query, one)
    ]
    model_s, tool_s = (round(found[name]["value"], 6) for name in seconds)
    replays = found["replays"]["doc_count"]
    return Stats(by, total.count, total, model_s, tool_s, in_order(rows, by), replays=replays)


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
