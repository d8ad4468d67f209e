"""The settings `prune_older_than` and `prune_max_size`, applied as a program records."""

from __future__ import annotations

import time
from functools import cache, partial
from pathlib import Path

from unspool.recorder.background import Chore
from unspool.recorder.runs import OpenRun
from unspool.recorder.settings import parse_duration, parse_size
from unspool.store.retention import prune

EXIT_PATIENCE_S = 3.0
# A large store is looked through less often, so that this never takes more than 2% of a core.
_REST_FACTOR = 50


def prune_for(run: OpenRun) -> None:
    chosen = run.settings
    _chore(chosen.store, chosen.prune_older_than, chosen.prune_max_size, chosen.prune_archive).ask()


@cache
def _chore(store: Path, older_than: str | None, max_size: str | None, archive: str | None) -> Chore:
    age_s = None if older_than is None else parse_duration(older_than)
    max_bytes = None if max_size is None else parse_size(max_size)
    work = partial(_prune, store, age_s, max_bytes, archive)
    return Chore("pruning old runs", work, EXIT_PATIENCE_S)


def _prune(store: Path, age_s: float | None, max_bytes: int | None, archive: str | None) -> float:
    began = time.monotonic()
    prune(store, age_s, max_bytes, archive)
    return max(1.0, (time.monotonic() - began) * _REST_FACTOR)
