"""The runs that pages are looking at, kept parsed. It is only a cache: any server can answer."""

from __future__ import annotations

import os
import shlex
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from unspool.catalog.base import Catalog, RunFeed
from unspool.model.errors import RunNotFoundError
from unspool.model.runs import Run
from unspool.store.locate import find_store, store_of
from unspool.views.pages.detail import Details

_KEPT_RUNS = 40
_KEPT_SPANS = 60_000


class OpenRun:
    """`run` and `details` may be used only inside `reading`: a refresh changes spans in place."""

    run: Run
    details: Details

    def __init__(self, run_id: str, feed: RunFeed) -> None:
        self.id = run_id
        self.size = 0
        self._feed = feed
        self._lock = threading.Lock()
        self._epoch = os.urandom(6).hex()
        self._version = 0
        self._changed_in: dict[str, int] = {}

    @contextmanager
    def reading(self) -> Iterator[Run]:
        with self._lock:
            self._refresh()
            yield self.run

    @property
    def cursor(self) -> str:
        return f"{self._epoch}-{self._version}"

    def changed_since(self, cursor: str | None) -> set[str] | None:
        """The ids of the spans that changed; None if the cursor is another server's, or too old."""
        epoch, _, version = (cursor or "").partition("-")
        if epoch != self._epoch or not (version.isascii() and version.isdecimal()):
            return None
        seen = int(version[:18])
        return {id for id, changed in self._changed_in.items() if changed > seen}

    def _refresh(self) -> None:
        try:
            run = self._feed.refresh()
        except FileNotFoundError:
            raise RunNotFoundError(f"run {self.id} has been removed") from None
        if self._version and run is self.run:
            return
        if self._version and self.run.by_id.keys() - run.by_id.keys():
            self._epoch = os.urandom(6).hex()  # A span is gone, which a list of changes cannot say.
        self._version += 1
        if self._version > 1:
            self._changed_in |= dict.fromkeys(self._feed.changed, self._version)
        self.run, self.size = run, len(run.spans)
        self.details = Details(run, _reference(run))


def _reference(run: Run) -> str:
    """What names the run in a command that is pasted where the server was started."""
    if run.path is None:
        return run.short_id
    path = run.path.resolve()
    if (store := store_of(path)) is None:
        return shlex.quote(str(path))
    usual = store == find_store().resolve()
    return run.short_id if usual else f"{run.short_id} --dir {shlex.quote(str(store))}"


class OpenRuns:
    """The most recently used runs stay open, and so does any that somebody still holds."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, OpenRun] = OrderedDict()
        self._held: WeakValueDictionary[str, OpenRun] = WeakValueDictionary()

    def get(self, reference: str) -> OpenRun:
        found = self._held.get(reference)
        if found is None:
            run_id = self._catalog.resolve(reference)
            found = self._held.get(run_id) or OpenRun(run_id, self._catalog.follow(run_id))
        with self._lock:
            found = self._recent[found.id] = self._held.setdefault(found.id, found)
            self._recent.move_to_end(found.id)
            while len(self._recent) > 2 and (
                len(self._recent) > _KEPT_RUNS
                or sum(one.size for one in self._recent.values()) > _KEPT_SPANS
            ):
                self._recent.popitem(last=False)
        return found
