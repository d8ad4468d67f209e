"""A filter and an order as the engine takes them.

Texts and heads lie in different indices. So the runs that hold a word are looked up first, the
rarest word before the others, and their ids become a part of the query on the heads.
"""

from __future__ import annotations

import time
from collections.abc import Collection

from unspool.catalog.base import Order, RunFilter
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.indexing import tag
from unspool.catalog.cluster.schema import contains
from unspool.catalog.labels import label, label_name, sorting_label
from unspool.catalog.matching import fold, storable
from unspool.catalog.terms import FIGURES, Term, is_id, words_in
from unspool.model.errors import UnspoolError

MOST_WORDS = 50
MOST_JOINED_RUNS = 200_000
NEWEST_FIRST: list[Json] = [{"started": "desc"}, {"id": "asc"}]
RUNNING: Json = {"term": {"status": "running"}}
_IDS_AT_ONCE = 50_000
_FEW_RUNS = 10_000
_SIGNS = {"<": ["lt"], "<=": ["lte"], ">": ["gt"], ">=": ["gte"], "=": ["gte", "lte"]}
_REVERSED = {"lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte"}


def all_of(tests: list[Json]) -> Json:
    return {"bool": {"filter": tests}} if tests else {"match_all": {}}


def any_of(tests: list[Json]) -> Json:
    return {"bool": {"should": tests}} if tests else {"match_none": {}}


def exactly(**values: object) -> list[Json]:
    return [{"term": {field: value}} for field, value in values.items() if value is not None]


def since(field: str, start: float | None) -> list[Json]:
    return [] if start is None else [{"range": {field: {"gte": start}}}]


def holding(word: str) -> Json:
    """The query for the texts that a word finds."""
    return any_of([contains("folded", word), *exactly(plain_words=word)])


def named(name: str) -> Json:
    return {"term": {"labels.name": name}}


def selection(connection: Connection, where: RunFilter) -> Json:
    tests = exactly(status=where.status, tags=None if where.group is None else tag(where.group))
    tests += [{"term": {"tags": tag(*pair)}} for pair in where.meta.items()]
    tests += since("started", where.since)
    tests += [contains("name", fold(storable(where.name)))] if where.name else []
    parts = fold(storable(where.text or "")).split()[:MOST_WORDS]
    tests += [contains("words", part) for part in parts]
    for term in where.terms:
        if term.test != "word":
            tests.append({"bool": {"must_not": _test(term)}} if term.negated else _test(term))
    if words := words_in(where.terms):
        tests.append(_among("id", _runs_with(connection, words, all_of(tests))))
    return all_of(tests)


def ordering(order: Order) -> list[Json]:
    way = {"order": "asc" if order.ascending else "desc", "missing": "_last"}
    if order.by == "started":
        return [{"started": way}, {"id": "asc"}]
    if order.by in FIGURES:
        return [{order.by: way}, *NEWEST_FIRST]
    way_of_label = way | {"nested": {"path": "labels", "filter": named(sorting_label(order.by))}}
    return [{"labels.number": way_of_label}, {"labels.value": way_of_label}, *NEWEST_FIRST]


def _test(term: Term) -> Json:
    if term.test == "part":
        return contains("name", term.text)
    if term.test == "range":
        bounds = {name: bound for sign, bound in term.bounds for name in _SIGNS[sign]}
        if term.key == "duration":
            starts = {_REVERSED[name]: time.time() - bound for name, bound in bounds.items()}
            so_far = all_of([RUNNING, {"range": {"started": starts}}])
            return any_of([{"range": {"duration": bounds}}, so_far])
        if term.key in ("started", *FIGURES):
            return {"range": {term.key: bounds}}
        return _labelled(term.key, {"range": {"labels.number": bounds}})
    if term.key == "problem":
        saved = _labelled("problem", {"term": {"labels.value": term.text}})
        return any_of([with_cause(term.causes), saved])
    if term.key == "status":
        return {"term": {"status": term.text}}
    return _labelled(term.key, {"term": {"labels.value": label(term.key, term.text).value}})


def with_cause(keys: Collection[str]) -> Json:
    return _labelled("cause", _among("labels.value", keys))


def _labelled(key: str, test: Json) -> Json:
    return {"nested": {"path": "labels", "query": all_of([named(label_name(key)), test])}}


def _among(field: str, ids: Collection[str]) -> Json:
    ordered = sorted(ids)
    starts = range(0, len(ordered), _IDS_AT_ONCE)
    return any_of([{"terms": {field: ordered[at : at + _IDS_AT_ONCE]}} for at in starts])


def _runs_with(connection: Connection, words: list[str], others: Json) -> set[str]:
    connection.refresh(connection.days)
    texts = {word: connection.count(connection.days, holding(word)) for word in words}
    found = None
    if min(texts.values()) > _FEW_RUNS:
        runs = connection.count(connection.runs, others)
        if runs <= _FEW_RUNS or runs <= MOST_JOINED_RUNS < connection.count(
            connection.runs, all_of([])
        ):
            found = _ids(connection, connection.runs, "id", others)
    for word in sorted(words, key=texts.__getitem__):
        tests = [holding(word), *([] if found is None else [_among("run", found)])]
        holders = _ids(connection, connection.days, "run", all_of(tests))
        if is_id(word):
            holders |= _ids(connection, connection.runs, "id", {"prefix": {"id": word}})
        found = holders if found is None else found & holders
    return found or set()


def _ids(connection: Connection, index: str, field: str, query: Json) -> set[str]:
    found: set[str] = set()
    keys = {"size": _IDS_AT_ONCE, "sources": [{"id": {"terms": {"field": field}}}]}
    while True:
        reply = connection.search(
            index, {"query": query, "size": 0, "aggs": {"ids": {"composite": keys}}}
        )
        page = reply.get("aggregations", {}).get("ids", {"buckets": []})  # No index, no answer.
        found.update(bucket["key"]["id"] for bucket in page["buckets"])
        if len(found) > MOST_JOINED_RUNS:
            raise UnspoolError(
                f"each word of the query is in more than {MOST_JOINED_RUNS:,} runs",
                hint="add a rarer word, or a term such as since:24h that leaves fewer runs",
            )
        if len(page["buckets"]) < _IDS_AT_ONCE:
            return found
        keys["after"] = page["after_key"]
