"""Open a run, or follow one that is still being written."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.analysis.build.builder import Builder
from unspool.analysis.collector import collector_paused
from unspool.analysis.prices.cost import Prices
from unspool.model.runs import Run, RunSummary
from unspool.settings import load_settings
from unspool.store.locate import find_run, is_here
from unspool.store.reader import LineParser, RunFile
from unspool.store.scores import read_log

if TYPE_CHECKING:
    from unspool.remote.server import Server

Reference = str | os.PathLike[str] | RunSummary


def load(run: Reference = "last", *, dir: str | os.PathLike[str] | None = None) -> Run:
    """A run in unspool's own format. `opening` also takes the others."""
    if isinstance(run, Run):
        return run
    return follow(run, dir=dir).refresh()


def follow(run: Reference, *, dir: str | os.PathLike[str] | None = None) -> Follower:
    """With the `server` setting and no `dir`, a run that is not here is fetched from the server."""
    settings = load_settings(dir=dir)
    reference = os.fspath(run.id if isinstance(run, RunSummary) else run)
    if settings.server and dir is None and not is_here(reference, settings.store):
        from unspool.remote.server import Server

        return ServerFollower(Server(settings.server, settings.token), reference, settings.prices)
    return Follower(find_run(reference, settings.store), settings.prices)


class Follower:
    """Each `refresh` reads only what was added, and gives the run as it is now."""

    def __init__(self, path: str | os.PathLike[str], prices: Prices | None = None) -> None:
        self.path = Path(path)
        self.changed: set[str] = set()
        self._file = RunFile(self.path)
        self._builder = Builder(load_settings().prices if prices is None else prices, self.path)
        self._run: Run | None = None
        self._seen: tuple[bool, int] | None = None

    @property
    def size(self) -> int:
        return self._file.offset

    @collector_paused()
    def refresh(self) -> Run:
        lines = self._file.read()
        seen = self._file.held, len(self._file.flaws)
        self.changed = set()
        if lines or self._run is None or seen != self._seen:
            self._builder.feed(lines)
            self._run = self._builder.build(held=self._file.held, flaws=self._file.flaws)
            self._run.load_score_log = partial(read_log, self.path)
            self._seen, self.changed = seen, self._builder.changed
        return self._run


class ServerFollower(Follower):
    """Follows a server's run through a copy of its file."""

    def __init__(self, server: Server, reference: str, prices: Prices | None = None) -> None:
        from unspool.remote.copies import Copy

        self.copy = Copy(server, reference.strip())
        super().__init__(self.copy.path, prices)

    def refresh(self) -> Run:
        from unspool.remote.scores import listed

        with self.copy.updated():
            run = super().refresh()
        run.artifacts = [replace(artifact, on_server=True) for artifact in run.artifacts]
        run.load_score_log = partial(listed, self.copy.server, {"run": run.id})
        return run


@collector_paused()
def from_bytes(data: bytes, *, running: bool = False, prices: Prices | None = None) -> Run:
    """A run from the content of its file. `running` says that a writer is alive."""
    parser, builder = LineParser(), Builder(load_settings().prices if prices is None else prices)
    builder.feed(parser.feed(data) + ([] if running else parser.finish()))
    return builder.build(held=running, flaws=parser.flaws)
