"""Open whatever a `RUN` argument names: a run of the store, a run file, or another tool's trace."""

from __future__ import annotations

import os
from pathlib import Path
from shlex import quote

from unspool.analysis.load import Reference, from_bytes
from unspool.analysis.load import load as load_own
from unspool.model.errors import FormatError, UnspoolError
from unspool.model.keys import Info
from unspool.model.runs import Run, RunSummary
from unspool.settings import load_settings
from unspool.store.locate import named_file, store_of


def open_run(run: Reference = "last", *, dir: str | os.PathLike[str] | None = None) -> Run:
    """Read a run: by id, unique prefix, a framework's trace id, `last`, `last~1` or path.

    Another tool's trace file is masked and read in memory; nothing is stored.
    """
    try:
        return load_own(run, dir=dir)
    except FormatError:
        if (file := file_of(run)) is None:
            raise
        from unspool.importers import detection, documents

        data = documents.file_bytes(file)
        if detection.is_own(data):
            raise
    from unspool.importers.run_bytes import run_bytes

    name = str(file)
    runs = detection.read_runs(data, name, path=file)
    if len(runs) > 1:
        raise UnspoolError(
            f"{name} holds {len(runs):,} runs",
            hint=f"run `unspool import {quote(name)}`, then name one of them by its id",
        )
    settings = load_settings(dir=dir)
    found = from_bytes(run_bytes(runs[0], settings), prices=settings.prices)
    found.info[Info.SOURCE] = name
    return found


load = open_run  # Its public name.


def file_of(run: Reference) -> Path | None:
    """The file, where the run is named by its path or was read from outside any store."""
    if not isinstance(run, Run):
        return None if isinstance(run, RunSummary) else named_file(os.fspath(run))
    if run.path is None:
        source = run.info.get(Info.SOURCE)
        return Path(source) if isinstance(source, str) and os.path.isfile(source) else None
    return None if store_of(run.path) else run.path
