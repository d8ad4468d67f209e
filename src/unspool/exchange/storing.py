"""Put foreign runs into the store. Spans that are there already are not written again."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from pathlib import Path

from unspool.exchange.writing import body_bytes, header_bytes, info_bytes
from unspool.model.foreign import ForeignRun
from unspool.recorder.masking.masker import masker_for
from unspool.recorder.settings import Settings
from unspool.store.locate import SUFFIX, run_path
from unspool.store.reader import MAX_TIME, RunFile
from unspool.store.writer import RunWriter

_DAY_S = 86400
_DAYS_AROUND = (0, -1, 1, -2, 2)
_RUNS_REMEMBERED = 2000


@dataclass
class Imported:
    """`added` counts the spans that were new to the store; 0 if the run was there already."""

    id: str
    name: str
    source: str
    format: str
    added: int
    new: bool


class _Growing:
    """What the file of a run that may still get spans holds so far."""

    def __init__(self, path: Path) -> None:
        self.file = RunFile(path)
        self.ended: set[str | None] = set()
        self.closed = False

    def catch_up(self) -> None:
        for line in self.file.read():
            if line.type == "end":
                self.ended.add(line.span)
            self.closed = self.closed or line.type == "exit"


class Intake:
    """Stores runs that come whole or in parts. Any thread may call `add`."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._store = settings, settings.store
        self._lock = threading.Lock()
        self._growing: dict[Path, _Growing] = {}

    def add(self, run: ForeignRun, source: str = "") -> Imported:
        with self._lock:
            path = self.find(run.id, None if run.info.get("timed") is False else run.start_time())
            if path is None:
                data = header_bytes(run, self.settings) + body_bytes(run, self.settings)
                self.create(run.id, run.start_time(), data)
                added = len(run.spans)
            else:
                added = self._extend(path, run) if run.info.get("open_ended") else 0
        name = masker_for(self.settings).mask(run.name or run.fallback_name)
        return Imported(run.id, name, source, str(run.info.get("imported")), added, path is None)

    def find(self, run_id: str, started: float | None) -> Path | None:
        """The parts of one trace may start on different days."""
        if started is None:
            return next(self._store.glob(f"runs/*/{run_id}{SUFFIX}"), None)
        times = (min(max(started + days * _DAY_S, 0), MAX_TIME) for days in _DAYS_AROUND)
        paths = (run_path(self._store, run_id, time) for time in times)
        return next((path for path in paths if path.exists()), None)

    def create(self, run_id: str, started: float, data: bytes) -> None:
        """The file appears whole or not at all."""
        RunWriter(run_path(self._store, run_id, started), data).close()

    def _extend(self, path: Path, run: ForeignRun) -> int:
        stored = self._growing.pop(path, None)
        if stored is None or stored.file.offset > path.stat().st_size:
            stored = _Growing(path)
        self._growing[path] = stored
        if len(self._growing) > _RUNS_REMEMBERED:
            del self._growing[next(iter(self._growing))]
        stored.catch_up()
        added = sum(span.id not in stored.ended for span in run.spans)
        if added or (run.exit and not stored.closed):
            if stored.closed:
                run.exit, run.notes = None, []
            data = info_bytes(run, self.settings) + body_bytes(run, self.settings, stored.ended)
            writer = RunWriter(path)
            try:
                # A writer that was killed may have left half a line.
                writer.write(b"\n" + data)
            finally:
                writer.close()
        return added
