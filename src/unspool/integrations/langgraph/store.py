"""LangGraph's long-term store: a snapshot after each call, taped reads, no writes in a replay."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import partial
from typing import Any

from unspool.adapter import Call, Read, Write, arguments, given, replaying
from unspool.adapter.spans import OpenSpan, ignored
from unspool.adapter.storage import THROUGH, entering_storage, fork_memory

MAX_SNAPSHOT_ITEMS = 1000
SEARCH_LIMIT = 10


def snapshot(span: OpenSpan, store: Any) -> None:
    # A store need not support a search of everything, and then it has no snapshot.
    with ignored(Exception), entering_storage():
        if _may_search(span):
            _note(span, store.search((), limit=MAX_SNAPSHOT_ITEMS, refresh_ttl=False))


async def snapshot_async(span: OpenSpan, store: Any) -> None:
    with ignored(Exception), entering_storage():
        if _may_search(span):
            _note(span, await store.asearch((), limit=MAX_SNAPSHOT_ITEMS, refresh_ttl=False))


def _may_search(span: OpenSpan) -> bool:
    return span.run.settings.content and not span.private and not replaying()


def _note(span: OpenSpan, items: list[Any]) -> None:
    nodes: dict[str, dict[str, Any]] = {}
    edges = []
    for item in items:
        folder = "/".join(item.namespace)
        identity = f"{folder}/{item.key}"
        nodes.setdefault(folder, {"id": folder, "name": folder, "kind": "namespace"})
        nodes[identity] = {"id": identity, "name": item.key, "kind": "item", "data": item.value}
        edges.append({"source": folder, "target": identity, "label": "holds"})
    span.note("snapshot", {"nodes": list(nodes.values()), "edges": edges})


def _write(c: Call) -> Any:
    if (written := fork_memory(f"store {id(c.self)}")) is not None:
        written[tuple(c.namespace), str(c.key)] = given(c, "value")
    return THROUGH if type(c.self).__name__ == "InMemoryStore" else None


def _with_own(name: str, c: Call, found: Any) -> Any:
    """What was read, as a fork's own writes have changed it. They are not ranked by a query."""
    from langgraph.store.base import Item, SearchItem

    if not (written := fork_memory(f"store {id(c.self)}")):
        return found
    asked = arguments(c)

    def item(kind: Any, place: Any, old: Any) -> Any:
        if place not in written or (old is not None and old.value == written[place]):
            return old
        times = dict.fromkeys(("created_at", "updated_at"), datetime.now(UTC))
        value = written[place]
        return (
            None if value is None else kind(namespace=place[0], key=place[1], value=value, **times)
        )

    if name == "get":
        return item(Item, (tuple(asked["namespace"]), str(asked["key"])), found)
    prefix, wanted = tuple(asked["namespace_prefix"]), (asked.get("filter") or {}).items()
    places = {(tuple(old.namespace), old.key): old for old in found}
    for place, value in written.items():
        fits = value is not None and all(value.get(field) == each for field, each in wanted)
        if fits and place[0][: len(prefix)] == prefix and not asked.get("offset"):
            places.setdefault(place, None)
    items = (item(SearchItem, place, old) for place, old in places.items())
    return [each for each in items if each is not None][: asked.get("limit", SEARCH_LIMIT)]


class _WithoutWrites(list[Any]):
    """What a replay leaves of the operations of a program that calls `batch` itself."""

    def __init__(self, asked: list[Any]) -> None:
        super().__init__(operation for operation in asked if not _is_write(operation))
        self.asked = asked


def _is_write(operation: Any) -> bool:
    return type(operation).__name__ == "PutOp"


def _batch(c: Call) -> Any:
    reads = _WithoutWrites(list(c.ops))  # They may be an iterator.
    c.ops = reads if replaying() else reads.asked
    return [len(reads.asked), list(reads)]


def _async_batch(c: Call) -> Any:
    key = _batch(c)
    # Such a store gathers calls that were taped already, and makes them from its own task.
    return THROUGH if hasattr(c.self, "_aqueue") else key


def _with_writes(c: Call, results: list[Any]) -> list[Any]:
    asked = getattr(c.ops, "asked", results)
    if len(asked) == len(results):
        return results
    remaining = iter(results)
    return [None if _is_write(operation) else next(remaining) for operation in asked]


_STORE = "langgraph.store.base:BaseStore"

HOOKS = [
    Read(f"{_STORE}.get,aget+", "store get", arguments, partial(_with_own, "get")),
    Read(f"{_STORE}.search,asearch+", "store search", arguments, partial(_with_own, "search")),
    Read(f"{_STORE}.list_namespaces,alist_namespaces+", "store list_namespaces", arguments),
    Read(f"{_STORE}.batch+", "store batch", _batch, _with_writes),
    Read(f"{_STORE}.abatch+", "store batch", _async_batch, _with_writes),
    Write(f"{_STORE}.put,aput,delete,adelete+", _write),
    Write(f"{_STORE}.setup?,sweep_ttl?+"),
]
