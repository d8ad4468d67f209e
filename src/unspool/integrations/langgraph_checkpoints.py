"""LangGraph checkpointers: tape what a run found there, and keep a replay's writes in memory.

Checkpoints that the run wrote itself are not taped. A replay makes them again and reads them from
its own copy, so the tape stays small, fresh ids fit each other, and a fork sees its own state.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import AsyncIterator, Hashable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.base import BaseCheckpointSaver

from unspool.integrations.patching import wrap
from unspool.integrations.storage import (
    Method,
    entering_storage,
    outermost,
    skipped_write,
    taped_read,
    within_storage,
)
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.current import current

WRITES = ("delete_for_runs", "copy_thread", "prune")
PLAIN_READS = ("get_delta_channel_history", "get_transcript")


class Ledger:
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


_ledgers: WeakKeyDictionary[Any, WeakKeyDictionary[Any, Ledger]] = WeakKeyDictionary()
_lock = threading.RLock()


def install() -> None:
    wrappers: dict[str, Any] = {"list": _list, "alist": _list_async, "setup": skipped_write}
    shared: dict[str, Any] = dict.fromkeys(WRITES, skipped_write)
    shared |= {name: taped_read(name.replace("_", " "), _plain_key) for name in PLAIN_READS}
    shared["get_tuple"] = lambda original: outermost(original, _get, _get_async)
    shared["put"] = _writing(_put)
    shared["put_writes"] = _writing(_put_writes)
    shared["delete_thread"] = _writing(_delete_thread)
    wrappers |= {prefix + name: item for name, item in shared.items() for prefix in ("", "a")}
    wrap_implementations(BaseCheckpointSaver, wrappers)
    if hasattr(BaseCheckpointSaver, "with_allowlist"):
        wrap(BaseCheckpointSaver, "with_allowlist", _sharing_ledgers)


def _ledgers_of(saver: Any) -> WeakKeyDictionary[Any, Ledger]:
    with _lock:
        try:
            return _ledgers.setdefault(saver, WeakKeyDictionary())
        except TypeError:  # A checkpointer that is a dataclass cannot be hashed.
            return _ledgers.setdefault(type(saver), WeakKeyDictionary())


def _ledger(saver: Any) -> Ledger:
    here = current()
    with _lock:
        return _ledgers_of(saver).setdefault(here.run, Ledger()) if here else Ledger()


def _sharing_ledgers(original: Method) -> Method:
    @functools.wraps(original)
    def clone(saver: Any, /, *args: Any, **kwargs: Any) -> Any:
        cloned = original(saver, *args, **kwargs)
        if isinstance(cloned, Hashable):
            _ledgers[cloned] = _ledgers_of(saver)
        return cloned

    return clone


def _place(config: Any) -> tuple[str, str]:
    names = (config or {}).get("configurable", {})
    return str(names.get("thread_id")), names.get("checkpoint_ns") or ""


def _key(config: Any) -> dict[str, Any]:
    """Without task and checkpoint ids, which are new in each run."""
    thread, namespace = _place(config)
    return {"thread": thread, "graph": [part.partition(":")[0] for part in namespace.split("|")]}


def _plain_key(_: Any, *, config: Any, **__: Any) -> dict[str, Any]:
    return _key(config)


def _get(perform: Method, saver: Any, config: Any) -> Any:
    if not (ledger := _ledger(saver)).holds(config):
        return boundary.read("checkpoint", _key(config), perform)
    return ledger.copy(saver).get_tuple(config) if boundary.replaying() else perform()


async def _get_async(perform: Method, saver: Any, config: Any) -> Any:
    if not (ledger := _ledger(saver)).holds(config):
        return await boundary.aread("checkpoint", _key(config), perform)
    return ledger.copy(saver).get_tuple(config) if boundary.replaying() else await perform()


def _writing(enter_in_ledger: Method) -> Method:
    def plain(perform: Method, saver: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = enter_in_ledger(saver, *args, **kwargs)
        return result if boundary.replaying() else perform()

    async def awaited(perform: Method, saver: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = enter_in_ledger(saver, *args, **kwargs)
        return result if boundary.replaying() else await perform()

    return lambda original: outermost(original, plain, awaited)


def _put(saver: Any, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
    ledger = _ledger(saver)
    follows_own = config["configurable"].get("checkpoint_id") and ledger.holds(config)
    saved = None
    if boundary.replaying():
        # The copy keeps only the channels that changed, so it needs all of them to begin with.
        versions = new_versions if follows_own else checkpoint["channel_versions"]
        saved = ledger.copy(saver).put(config, checkpoint, metadata, versions)
    ledger.written.setdefault(_place(config), set()).add(checkpoint["id"])
    return saved


def _put_writes(saver: Any, /, *args: Any, **kwargs: Any) -> None:
    if boundary.replaying():
        _ledger(saver).copy(saver).put_writes(*args, **kwargs)


def _delete_thread(saver: Any, thread_id: Any) -> None:
    ledger = _ledger(saver)
    ledger.written = {key: ids for key, ids in ledger.written.items() if key[0] != str(thread_id)}
    if boundary.replaying():
        ledger.copy(saver).delete_thread(thread_id)


def _foreign(saver: Any, found: list[Any]) -> list[Any]:
    ledger = _ledger(saver)
    return [item for item in found if not ledger.holds(item.config)]


def _with_own(saver: Any, config: Any, options: dict[str, Any], foreign: list[Any]) -> list[Any]:
    own = _ledger(saver).copy(saver).list(config, **options)
    return [*own, *foreign][: options.get("limit")]


def _list(original: Method) -> Method:
    @functools.wraps(original)
    def list_(saver: Any, config: Any, **options: Any) -> Iterator[Any]:
        if within_storage() or current() is None:
            return original(saver, config, **options)  # type: ignore[no-any-return]
        found: list[Any] = []

        def read() -> list[Any]:
            found.extend(original(saver, config, **options))
            return _foreign(saver, found)

        with entering_storage():
            foreign = boundary.read("checkpoint history", _key(config), read)
            return iter(
                _with_own(saver, config, options, foreign) if boundary.replaying() else found
            )

    return list_


def _list_async(original: Method) -> Method:
    async def taped(saver: Any, config: Any, options: dict[str, Any]) -> AsyncIterator[Any]:
        found: list[Any] = []

        async def read() -> list[Any]:
            found.extend([item async for item in original(saver, config, **options)])
            return _foreign(saver, found)

        with entering_storage():
            foreign = await boundary.aread("checkpoint history", _key(config), read)
            items = _with_own(saver, config, options, foreign) if boundary.replaying() else found
        for item in items:
            yield item

    @functools.wraps(original)
    def list_(saver: Any, config: Any, **options: Any) -> Any:
        if within_storage() or current() is None:
            return original(saver, config, **options)
        return taped(saver, config, options)

    return list_
