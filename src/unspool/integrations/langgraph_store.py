"""LangGraph's long-term store: a snapshot after each call, taped reads, no writes in a replay."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from unspool.integrations.storage import (
    Method,
    entering_storage,
    fork_memory,
    outermost,
    skipped_write,
)
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.spans import OpenSpan

MAX_SNAPSHOT_ITEMS = 1000
READS = ("get", "search", "list_namespaces")
WRITES = ("put", "aput", "delete", "adelete")
UPKEEP = ("setup", "sweep_ttl")
SEARCH_LIMIT = 10


def install() -> None:
    from langgraph.store.base import BaseStore

    wrappers: dict[str, Callable[[Method], Method]] = dict.fromkeys(WRITES, _write)
    wrappers |= dict.fromkeys(UPKEEP, skipped_write)
    for name in READS:
        wrappers[name] = wrappers[f"a{name}"] = functools.partial(_read, name)
    wrappers["batch"] = wrappers["abatch"] = _batch
    wrap_implementations(BaseStore, wrappers)


def snapshot(span: OpenSpan, store: Any) -> None:
    # A store need not support a search of everything, and then it has no snapshot.
    with suppress(Exception), entering_storage():
        if _may_search(span):
            _note(span, store.search((), limit=MAX_SNAPSHOT_ITEMS, refresh_ttl=False))


async def snapshot_async(span: OpenSpan, store: Any) -> None:
    with suppress(Exception), entering_storage():
        if _may_search(span):
            _note(span, await store.asearch((), limit=MAX_SNAPSHOT_ITEMS, refresh_ttl=False))


def _may_search(span: OpenSpan) -> bool:
    return span.run.settings.content and not span.private and not boundary.replaying()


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


def _arguments(original: Method) -> Callable[..., dict[str, Any]]:
    signature = inspect.signature(original)
    return lambda *args, **kwargs: dict(list(signature.bind(*args, **kwargs).arguments.items())[1:])


def _read(name: str, original: Method) -> Method:
    arguments = _arguments(original)

    def plain(perform: Method, store: Any, /, *args: Any, **kwargs: Any) -> Any:
        asked = arguments(store, *args, **kwargs)
        return _with_own(name, store, asked, boundary.read(f"store {name}", asked, perform))

    async def awaited(perform: Method, store: Any, /, *args: Any, **kwargs: Any) -> Any:
        asked = arguments(store, *args, **kwargs)
        return _with_own(name, store, asked, await boundary.aread(f"store {name}", asked, perform))

    return outermost(original, plain, awaited)


def _write(original: Method) -> Method:
    arguments = _arguments(original)

    def reaches(store: Any, /, *args: Any, **kwargs: Any) -> bool:
        """A store that lives in this process is no database, and is written as usual."""
        if (written := fork_memory(f"store {id(store)}")) is not None:
            asked = arguments(store, *args, **kwargs)
            written[tuple(asked["namespace"]), str(asked["key"])] = asked.get("value")
        return type(store).__name__ == "InMemoryStore" or not boundary.replaying()

    def plain(perform: Method, /, *args: Any, **kwargs: Any) -> Any:
        return perform() if reaches(*args, **kwargs) else None

    async def awaited(perform: Method, /, *args: Any, **kwargs: Any) -> Any:
        return await perform() if reaches(*args, **kwargs) else None

    return outermost(original, plain, awaited)


def _with_own(name: str, store: Any, asked: dict[str, Any], found: Any) -> Any:
    """What was read, as a fork's own writes have changed it. They are not ranked by a query."""
    from langgraph.store.base import Item, SearchItem

    if not (written := fork_memory(f"store {id(store)}")) or name == "list_namespaces":
        return found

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


def _batch(original: Method) -> Method:
    """For a program that calls `batch` itself. A replay leaves the writes out of it."""

    def reads(operations: list[Any]) -> list[Any]:
        return [op for op in operations if type(op).__name__ != "PutOp"]

    def spread(operations: list[Any], results: list[Any]) -> list[Any]:
        remaining = iter(results)
        return [None if type(op).__name__ == "PutOp" else next(remaining) for op in operations]

    def plain(_: Method, store: Any, ops: Any) -> Any:
        asked = list(ops)

        def perform() -> Any:
            if boundary.replaying():
                return spread(asked, original(store, reads(asked)))
            return original(store, asked)

        return boundary.read("store batch", [len(asked), reads(asked)], perform)

    async def awaited(_: Method, store: Any, ops: Any) -> Any:
        asked = list(ops)

        async def perform() -> Any:
            if boundary.replaying():
                return spread(asked, await original(store, reads(asked)))
            return await original(store, asked)

        # Such a store gathers calls that were taped already, and makes them from its own task.
        if hasattr(store, "_aqueue"):
            return await perform()
        return await boundary.aread("store batch", [len(asked), reads(asked)], perform)

    return outermost(original, plain, awaited)
