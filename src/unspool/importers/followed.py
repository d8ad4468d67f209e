"""Import a file, and then whatever a session that is still going on adds to it."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

from unspool.importers import detection
from unspool.importers.documents import file_bytes
from unspool.importers.files import import_files
from unspool.importers.intake import Intake
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info

_POLL_S = 0.5
_GIVEN_UP_AFTER_S = 3600
# Reading a long session takes a while, and must not keep a core busy.
_REST_PER_SECOND_READ = 4


class FollowedFile:
    """`ids` are those of the runs that the file held at first."""

    def __init__(self, path: Path, intake: Intake) -> None:
        self._path, self._intake, self._over = path, intake, threading.Event()
        self._others: set[Path] = set()
        self._seen = self._sizes()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self.ids: list[str] = []
        with suppress(UnspoolError):
            self.ids = self._read() if path.suffix.lower() == ".jsonl" else []
        if self.ids:
            self._thread.start()
            return
        for result in import_files([str(path)], intake):
            if isinstance(result, UnspoolError):
                raise result
            self.ids.append(result.id)

    def close(self) -> None:
        self._over.set()
        if self._thread.is_alive():
            self._thread.join()

    def _sizes(self) -> list[int]:
        sub_agents = self._path.with_suffix("").rglob("*.jsonl")
        files = sorted({self._path, *self._others, *sub_agents})
        return [path.stat().st_size for path in files if path.exists()]

    def _read(self) -> list[str]:
        """Nothing, unless it is of a format that grows."""
        data, name, others = file_bytes(self._path, whole_lines=True), str(self._path), set[Path]()
        is_fresh = time.time() - self._path.stat().st_mtime < _GIVEN_UP_AFTER_S
        runs = detection.read_runs(data, name, path=self._path, is_followed=is_fresh, others=others)
        self._others = others
        if not all(run.info.get(Info.OPEN_ENDED) for run in runs):
            return []
        return [imported.id for imported in self._intake.add(runs, name)]

    def _follow(self) -> None:
        rest_s = _POLL_S
        while not self._over.wait(rest_s):
            began = time.monotonic()
            # The next change may mend a file that cannot be read now.
            with suppress(UnspoolError, OSError):
                if (sizes := self._sizes()) != self._seen:
                    self._seen = sizes
                    self._read()
            rest_s = max(_POLL_S, (time.monotonic() - began) * _REST_PER_SECOND_READ)
