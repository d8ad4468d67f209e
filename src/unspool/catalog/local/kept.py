"""The kept runs of a project's suites, which its store may well lack.

A run is asked for by its id alone. Only a file that a suite of the project lists is ever opened.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unspool.analysis.load import Follower
from unspool.catalog.base import Catalog
from unspool.catalog.evals import evals_in
from unspool.evals.suites import CASES_FILE, FOLDER, Suite, evals_folder
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run
from unspool.store.locate import SUFFIX
from unspool.store.reader import read_header

_WHOLE_ID = re.compile(r"[0-9a-f]{16,64}")
_LATEST_EVALS = 50


class KeptRuns:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._store = catalog, Path(catalog.place)
        self._projects = {evals_folder().parent.resolve(), self._store.parent.resolve()}
        self._found: dict[str, Path] = {}

    def path(self, run_id: str) -> Path | None:
        """None also where the store has the run, as only that copy has scores."""
        if not _WHOLE_ID.fullmatch(run_id) or any(self._store.glob(f"runs/*/{run_id}{SUFFIX}")):
            return None
        if (known := self._found.get(run_id)) and _id_in(known) == run_id:
            return known
        for folder in self._suites(run_id):
            if case := Suite(folder).cases_by_id().get(run_id):
                self._found[run_id] = case.run
                return case.run
        return None

    def follow(self, run_id: str) -> Follower | None:
        path = self.path(run_id)
        return _KeptFollower(path) if path else None

    def _suites(self, run_id: str) -> Iterator[Path]:
        for project in self._projects:
            yield from (file.parent for file in (project / FOLDER).glob(f"*/{CASES_FILE}"))
        # A suite may be elsewhere. An eval's result says where, but anybody may have written that.
        evals = evals_in(self._catalog, _LATEST_EVALS, partial=True)
        cases = (case for one in evals for case in one.cases)
        for file in {case.kept_file for case in cases if case.kept == run_id and case.kept_file}:
            for project in self._projects:
                with suppress(OSError, ValueError, RuntimeError):
                    if (folder := (project / file).parent.resolve()).is_relative_to(project):
                        yield folder


class _KeptFollower(Follower):
    """`eval --accept` puts another run in the same file."""

    def refresh(self) -> Run:
        if self._run and _id_in(self.path) != self._run.id:
            raise FileNotFoundError(self.path)
        return super().refresh()


def _id_in(path: Path) -> str | None:
    with suppress(OSError, UnspoolError):
        return read_header(path).id
    return None
