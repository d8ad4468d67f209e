"""Find the run files that the index does not know as they are, without looking at every file.

A finished run never changes, and a new or removed file or a new score changes its date folder's
time. So it is enough to list the changed folders, and to look at the unfinished runs. The newest
finished ones are looked at too, in case one was edited or damaged.
"""

from __future__ import annotations

import os
import sqlite3
import time
from dataclasses import dataclass, field
from pathlib import Path

from unspool.store.locate import SUFFIX
from unspool.store.locks import is_held
from unspool.store.scores import SCORES_SUFFIX, log_path

RECHECKED_RUNS = 500
# A folder that changed this recently may change again within one tick of the file system's clock.
_UNSURE_NS = 2_000_000_000

Place = tuple[str, str]


@dataclass
class Survey:
    """Places are (date folder, file name). `folders` holds the times to note once all is done."""

    stale: set[Place] = field(default_factory=set)
    gone: set[Place] = field(default_factory=set)
    folders: dict[str, int | None] = field(default_factory=dict)


def stamp_of(path: str | Path) -> str | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_mode}"


def log_size(run_file: Path) -> int:
    try:
        return log_path(run_file).stat().st_size
    except OSError:
        return 0


def survey(connection: sqlite3.Connection, runs: Path, recheck: int) -> Survey:
    found = Survey()
    _compare_folders(connection, runs, found)
    known = connection.execute(
        "SELECT folder, file, stamp, status FROM runs WHERE NOT settled UNION SELECT * FROM"
        " (SELECT folder, file, stamp, status FROM runs ORDER BY started DESC LIMIT ?)",
        (recheck,),
    )
    for folder, file, stamp, status in known:
        path = f"{runs}/{folder}/{file}"
        now = stamp_of(path)
        if now is None:
            found.gone.add((folder, file))
        elif now != stamp or (status == "running" and not is_held(Path(path))):
            found.stale.add((folder, file))
    return found


def _compare_folders(connection: sqlite3.Connection, runs: Path, found: Survey) -> None:
    noted = dict(connection.execute("SELECT name, changed FROM folders"))
    present = {e.name: e.stat().st_mtime_ns for e in _entries(runs) if e.is_dir()}
    for folder in {*noted, *present}:
        changed = present.get(folder)
        if changed == noted.get(folder):
            continue
        sure = changed is None or abs(time.time_ns() - changed) > _UNSURE_NS
        if sure or noted.get(folder) != 0:
            found.folders[folder] = changed if sure else 0
        entries = _entries(runs / folder)
        files = {e.name for e in entries if e.name.endswith(SUFFIX)}
        indexed = dict(
            connection.execute("SELECT file, scored FROM runs WHERE folder = ?", (folder,))
        )
        scored = {file for file, size in indexed.items() if size}
        scored.update(e.name for e in entries if e.is_symlink())
        scored.update(Path(e).stem + SUFFIX for e in entries if e.name.endswith(SCORES_SUFFIX))
        changed_logs = {f for f in scored & files if log_size(runs / folder / f) != indexed.get(f)}
        found.stale.update((folder, file) for file in (files - indexed.keys()) | changed_logs)
        found.gone.update((folder, file) for file in indexed.keys() - files)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [e for e in entries if e.name.isprintable() and not e.name.startswith(".")]
    except OSError:
        return []
