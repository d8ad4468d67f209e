"""LangGraph's long-term store: a snapshot after each call, taped reads, no writes in a replay."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unspool.integrations.storage import (
    Method,
    entering_storage,
    outermost,
    skipped_write,
    taped_read,
)
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.spans import OpenSpan

MAX_SNAPSHOT_ITEMS = 200
READS = ("get", "search", "list_namespaces")
WRITES = ("put", "aput", "delete", "adelete", "setup", "sweep_ttl")


def install() -> None:
    from langgraph.store.base import BaseStore

    wrappers: dict[str, Callable[[Method], Method]] = dict.fromkeys(WRITES, skipped_write)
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


def _read(name: str, original: Method) -> Method:
    signature = inspect.signature(original)

    def key(*args: Any, **kwargs: Any) -> dict[str, Any]:
        _, *arguments = signature.bind(*args, **kwargs).arguments.items()
        return dict(arguments)

    return taped_read(f"store {name}", key)(original)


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
