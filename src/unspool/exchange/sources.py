"""Open whatever a `RUN` argument names: a run of the store, a run file, or another tool's trace."""

from __future__ import annotations

import os
from pathlib import Path
from shlex import quote

from unspool.analysis.load import Reference, from_bytes, load
from unspool.model.errors import FormatError, UnspoolError
from unspool.model.runs import Run, RunSummary
from unspool.recorder.settings import load_settings


def open_run(run: Reference = "last", *, dir: str | os.PathLike[str] | None = None) -> Run:
    """A foreign file is masked and read in memory; nothing is stored."""
    try:
        return load(run, dir=dir)
    except FormatError:
        if isinstance(run, RunSummary) or not os.path.isfile(run):
            raise
        from unspool.exchange import reading

        data = reading.file_bytes(Path(run))
        if reading.is_own(data):
            raise
    from unspool.exchange.writing import run_bytes

    name = os.fspath(run)
    runs = reading.read_runs(data, name)
    if len(runs) > 1:
        raise UnspoolError(
            f"{name} holds {len(runs):,} runs",
            hint=f"run `unspool import {quote(name)}`, then name one of them by its id",
        )
    settings = load_settings(dir=dir)
    found = from_bytes(run_bytes(runs[0], settings), prices=settings.prices)
    found.info["source"] = name
    return found
