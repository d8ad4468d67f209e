"""LangGraph checkpointers: tape what a run found there, and keep a replay's writes in memory.

Checkpoints that the run wrote itself are not taped. A replay makes them again and reads them from
its own copy, so the tape stays small, fresh ids fit each other, and a fork sees its own state.
"""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Hashable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from unspool.adapter import Call, Custom, Read, Seeing, Watch, Write, current, replaying
from unspool.adapter.storage import Own, aread, entering_storage, read, within_storage

_LIST_OPTIONS = ("filter", "before", "limit")


class OwnCheckpoints:
    """What one run has written to one checkpointer."""

    def __init__(self) -> None:
        self.written: dict[tuple[str, str], set[str]] = {}
        self._copy: Any = None

    def holds(self, config: Any) -> bool:
        ids = self.written.get(_place(config), ())
        wanted = config["configurable"].get("checkpoint_id")
        return wanted in ids if wanted else bool(ids)

    def copy(self, saver: Any) -> Any:
        from langgraph.checkpoint.memory import InMemorySaver

        with _lock:
            self._copy = self._copy or InMemorySaver(serde=saver.serde)
        return self._copy


_owned: WeakKeyDictionary[Any, WeakKeyDictionary[Any, OwnCheckpoints]] = WeakKeyDictionary()
_lock = threading.RLock()


def _owned_in(saver: Any) -> WeakKeyDictionary[Any, OwnCheckpoints]:
    with _lock:
        try:
            return _owned.setdefault(saver, WeakKeyDictionary())
        except TypeError:  # A checkpointer that is a dataclass cannot be hashed.
            return _owned.setdefault(type(saver), WeakKeyDictionary())


def _own(saver: Any) -> OwnCheckpoints:
    here = current()
    with _lock:
        return _owned_in(saver).setdefault(here.run, OwnCheckpoints()) if here else OwnCheckpoints()


def _cloned(c: Call) -> Seeing:
    clone = (yield None).result
    if clone is not None and isinstance(clone, Hashable):
        _owned[clone] = _owned_in(c.self)


def _place(config: Any) -> tuple[str, str]:
    names = (config or {}).get("configurable", {})
    return str(names.get("thread_id")), names.get("checkpoint_ns") or ""


def _key(config: Any) -> dict[str, Any]:
    """Without task and checkpoint ids, which are new in each run."""
    thread, namespace = _place(config)
    return {"thread": thread, "graph": [part.partition(":")[0] for part in namespace.split("|")]}


def _get(c: Call) -> Any:
    owned = _own(c.self)
    if not owned.holds(c.config):
        return _key(c.config)
    return Own(lambda: owned.copy(c.self).get_tuple(c.config))


def _put(c: Call) -> Any:
    owned, config, checkpoint = _own(c.self), c.config, c.checkpoint
    follows_own = config["configurable"].get("checkpoint_id") and owned.holds(config)
    saved = None
    if replaying():
        # The copy keeps only the channels that changed, so it needs all of them to begin with.
        versions = c.new_versions if follows_own else checkpoint["channel_versions"]
        saved = owned.copy(c.self).put(config, checkpoint, c.metadata, versions)
    owned.written.setdefault(_place(config), set()).add(checkpoint["id"])
    return saved


def _put_writes(c: Call) -> None:
    if replaying():
        _own(c.self).copy(c.self).put_writes(c.config, c.writes, c.task_id, c.task_path)


def _delete_thread(c: Call) -> None:
    owned, thread = _own(c.self), str(c.thread_id)
    owned.written = {key: ids for key, ids in owned.written.items() if key[0] != thread}
    if replaying():
        owned.copy(c.self).delete_thread(c.thread_id)


def _foreign(saver: Any, found: list[Any]) -> list[Any]:
    owned = _own(saver)
    return [item for item in found if not owned.holds(item.config)]


def _with_own(saver: Any, config: Any, options: dict[str, Any], foreign: list[Any]) -> list[Any]:
    own = (
        _own(saver)
        .copy(saver)
        .list(config, **{k: v for k, v in options.items() if k in _LIST_OPTIONS})
    )
    return [*own, *foreign][: options.get("limit")]


def _list(original: Any) -> Any:
    def list_(saver: Any, config: Any, **options: Any) -> Iterator[Any]:
        if within_storage() or current() is None:
            return original(saver, config, **options)  # type: ignore[no-any-return]
        found: list[Any] = []

        def perform() -> list[Any]:
            found.extend(original(saver, config, **options))
            return _foreign(saver, found)

        with entering_storage():
            foreign = read("checkpoint history", _key(config), perform)
            return iter(_with_own(saver, config, options, foreign) if replaying() else found)

    return list_


def _list_async(original: Any) -> Any:
    async def taped(saver: Any, config: Any, options: dict[str, Any]) -> AsyncIterator[Any]:
        found: list[Any] = []

        async def perform() -> list[Any]:
            found.extend([item async for item in original(saver, config, **options)])
            return _foreign(saver, found)

        with entering_storage():
            foreign = await aread("checkpoint history", _key(config), perform)
            items = _with_own(saver, config, options, foreign) if replaying() else found
        for item in items:
            yield item

    def list_(saver: Any, config: Any, **options: Any) -> Any:
        if within_storage() or current() is None:
            return original(saver, config, **options)
        return taped(saver, config, options)

    return list_


_SAVER = "langgraph.checkpoint.base:BaseCheckpointSaver"


def _both(name: str) -> str:
    return f"{_SAVER}.{name},a{name}+"


HOOKS = [
    Read(_both("get_tuple"), "checkpoint", _get),
    *(
        Read(_both(f"{name}?"), name.replace("_", " "), lambda c: _key(c.config))
        for name in ("get_delta_channel_history", "get_transcript")
    ),
    Custom(f"{_SAVER}.list+", _list, required=True),
    Custom(f"{_SAVER}.alist+", _list_async, required=True),
    Write(_both("put"), _put),
    Write(_both("put_writes"), _put_writes),
    Write(_both("delete_thread"), _delete_thread),
    Write([*map(_both, ("delete_for_runs?", "copy_thread?", "prune?")), f"{_SAVER}.setup?+"]),
    Watch(f"{_SAVER}.with_allowlist?", _cloned),
]
