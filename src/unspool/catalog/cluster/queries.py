"""Lists and searches, filtered and ordered by the engine."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from unspool.catalog import matching
from unspool.catalog.base import Hit, ListedRun, Query, RunFilter
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.indexing import tag
from unspool.catalog.cluster.schema import contains
from unspool.catalog.listing import from_summary
from unspool.catalog.matching import fold, storable

NEWEST_FIRST = [{"started": "desc"}, {"id": "asc"}]
_MOST_WORDS = 50
# The engine can skip this far by itself.
_WINDOW = 10_000


def all_of(tests: list[Json]) -> Json:
    return {"bool": {"filter": tests}} if tests else {"match_all": {}}


def exactly(**values: object) -> list[Json]:
    return [{"term": {field: value}} for field, value in values.items() if value is not None]


def _since(field: str, since: float | None) -> list[Json]:
    return [] if since is None else [{"range": {field: {"gte": since}}}]


def selection(where: RunFilter) -> Json:
    tests = exactly(status=where.status, tags=None if where.group is None else tag(where.group))
    tests += [{"term": {"tags": tag(*pair)}} for pair in where.meta.items()]
    tests += _since("started", where.since)
    tests += [contains("name", fold(storable(where.name)))] if where.name else []
    words = fold(storable(where.text or "")).split()[:_MOST_WORDS]
    return all_of(tests + [contains("words", word) for word in words])


def select_runs(
    connection: Connection, query: Json, limit: int | None, offset: int
) -> list[ListedRun]:
    body = {"query": query, "sort": NEWEST_FIRST, "_source": "summary"}
    end = None if limit is None else offset + limit
    if limit is not None and offset + limit <= _WINDOW:
        found = connection.search(connection.runs, body | {"from": offset, "size": limit})
        hits = found["hits"]["hits"]
    else:
        hits = islice(chain.from_iterable(connection.hits(connection.runs, body, end)), offset, end)
    return [_listed(hit) for hit in hits]


def _listed(document: Json) -> ListedRun:
    return from_summary(document["_source"]["summary"]["json"])


def find(connection: Connection, query: Query) -> list[Hit]:
    return list(islice(_hits(connection, query), query.limit))


def _hits(connection: Connection, query: Query) -> Iterator[Hit]:
    terms = matching.terms_of(query.text)
    tests = exactly(run=query.run, kind=query.kind, status=query.status)
    tests += _since("time", query.since or 0)  # A piece of a file has no time.
    for term in terms[:_MOST_WORDS]:
        tests.append({"bool": {"should": [contains("folded", term), *exactly(plain_words=term)]}})
    order = [{"run_started": "desc"}, {"run": "asc"}, {"position": "asc"}]
    for page in connection.hits(
        connection.days, {"query": all_of(tests), "sort": order}, query.limit
    ):
        found = [hit["_source"] for hit in page]
        # Texts are written before their head, and removed after it.
        heads = connection.get(connection.runs, sorted({one["run"] for one in found}), "summary")
        names = {head["_id"]: storable(_listed(head).name[:300]) for head in heads if head}
        for one in found:
            shown, kind, status = one["shown"], one["kind"], one["status"]
            words = matching.plain_words(kind, status, False)
            if one["run"] in names and matching.matches(terms, shown["text"], words):
                snippet = matching.snippet(terms, shown["text"])
                span, name, row = shown["span"], shown["name"], shown["row"]
                yield Hit(one["run"], span, kind, name, status, snippet, row, names[one["run"]])
