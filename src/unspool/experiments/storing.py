"""Add what `why` found to the run's file, masked as the run is."""

from __future__ import annotations

import os

from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.model.runs import Run
from unspool.model.why import Why
from unspool.recorder.compose import Composer
from unspool.remote.copies import FETCHED
from unspool.settings import Settings
from unspool.store.locate import SUFFIX, store_of


def store(run: Run, found: Why, settings: Settings) -> None:
    if run.path is None or run.path.suffix != SUFFIX or not store_of(run.path.resolve()):
        raise UnspoolError("the run is not in a store; `unspool import` puts it there")
    if run.path.parent.name == FETCHED:
        raise UnspoolError("the run is a server's")
    composer = Composer(settings)
    # At the run's own time, since the last line tells how long a killed run took.
    line = {"type": "info", "time": run.started, "data": {Info.WHY: [found.to_json()]}}
    if not settings.content or (cleaned := composer.clean(line)[0]) is None:
        raise UnspoolError("the settings keep no content")
    # With no lock, which would make the run look as if it were running again.
    with open(os.open(run.path, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        file.seek(-1, os.SEEK_END)
        file.write((b"" if file.read(1) == b"\n" else b"\n") + composer.dump(cleaned))
