"""The catalog of a store on this machine, answered from its SQLite index."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from unicodedata import unidata_version

import msgspec

from unspool import __version__
from unspool.catalog import fulltext, listing
from unspool.catalog.base import Hit, ListedRun, Query, RunFeed, RunFilter
from unspool.catalog.database import Database, fact
from unspool.catalog.indexer import Indexer, Track
from unspool.catalog.survey import RECHECKED_RUNS, stamp_of
from unspool.model.errors import RunNotFoundError
from unspool.recorder.settings import load_settings
from unspool.store.locks import is_held

if TYPE_CHECKING:
    from unspool.catalog.stats import Stats
    from unspool.store.delivery import Piece, Portion, Receipt

_POLL_S = 0.2
_Answer = TypeVar("_Answer")


class LocalCatalog:
    """See `Catalog`. Asking never makes a store where there is none."""

    def __init__(self, store: Path, track: Track = iter) -> None:
        self.store = store
        self.problems: list[str] = []
        self._track = track
        self._database = Database(store)
        self._indexer = Indexer(self._database, store / "runs", self._basis)

    def runs(self, where: RunFilter, limit: int | None = None, offset: int = 0) -> list[ListedRun]:
        return self._ask(lambda index: listing.select_runs(index, where, limit, offset)) or []

    def search(self, query: Query) -> list[Hit]:
        return self._ask(lambda index: fulltext.find(index, query), text=query.run or True) or []

    def stats(self, where: RunFilter, by: str | None = None) -> Stats:
        from unspool.catalog.samples import RunSamples
        from unspool.catalog.stats import summarise

        def read(index: sqlite3.Connection) -> list[RunSamples]:
            condition, values = listing.selection(where)
            rows = index.execute(
                f"SELECT data FROM runs JOIN samples ON run = key WHERE {condition}"
                " ORDER BY started DESC, id",
                values,
            )
            return [msgspec.msgpack.decode(data, type=RunSamples) for (data,) in rows]

        return summarise(self._ask(read) or [], by)

    def resolve(self, reference: str) -> str:
        from unspool.store.reader import read_header

        return read_header(self._path(reference)).id or reference

    def follow(self, run_id: str) -> RunFeed:
        from unspool.analysis.load import Follower

        return Follower(self._path(run_id))

    def raw(self, run_id: str) -> bytes:
        return self._path(run_id).read_bytes()

    def portion(self, run_id: str, offset: int) -> Portion:
        from unspool.store.delivery import PORTION_BYTES, Portion

        path = self._path(run_id)
        held = is_held(path)
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(offset)
            return Portion(file.read(max(0, min(PORTION_BYTES, size - offset))), size, held)

    def receive(self, pieces: list[Piece]) -> list[Receipt]:
        from unspool.store.receiving import receiver_for

        return receiver_for(self.store).receive(pieces)

    def check(self) -> None:
        """A folder is always ready."""

    def artifact(self, run_id: str, name: str) -> bytes:
        for artifact in self.follow(run_id).refresh().artifacts:
            if artifact.name == name and artifact.path:
                return artifact.path.read_bytes()
        raise RunNotFoundError(f"run {run_id} has no artifact `{name}`")

    def wait(self, seen: str | None, timeout_s: float) -> str:
        deadline = time.monotonic() + timeout_s
        while True:
            mark = self._ask(lambda index: fact(index, "revision"), recheck=0) or "empty"
            if mark != seen or (left := deadline - time.monotonic()) <= 0:
                return mark
            time.sleep(min(_POLL_S, left))

    def forget_removed(self) -> None:
        """Drop what the index still holds of runs whose files are gone."""
        if (self.store / "index.sqlite").exists():
            self._database.recovering(self._indexer.forget_removed)

    def _path(self, reference: str) -> Path:
        from unspool.store.locate import find_run

        # A reference may come from a URL: it must not name any file on this machine.
        if os.sep not in reference and "." not in reference and "\0" not in reference:
            path = find_run(reference, self.store)
            if path.parent.parent == self.store / "runs":
                return path
        raise RunNotFoundError(f"no run matches `{reference}` in {self.store}")

    def _ask(
        self,
        question: Callable[[sqlite3.Connection], _Answer],
        *,
        text: str | bool = False,
        recheck: int = RECHECKED_RUNS,
    ) -> _Answer | None:
        def work() -> _Answer:
            self._indexer.catch_up(text=text, track=self._track, recheck=recheck)
            with self._database.transaction() as index:
                if fact(index, "basis") is None:
                    raise ValueError("the index was removed while it was in use")
                damaged = index.execute("SELECT problem FROM runs WHERE problem IS NOT NULL")
                self.problems = sorted(problem for (problem,) in damaged)
                return question(index)

        return self._database.recovering(work) if (self.store / "runs").is_dir() else None

    def _basis(self) -> str:
        table = find_spec("genai_prices")
        prices = load_settings(dir=self.store).prices
        return ascii(
            (__version__, unidata_version, stamp_of((table and table.origin) or ""), prices)
        )
