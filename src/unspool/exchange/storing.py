"""Put foreign runs into a catalog. Spans that are there already are not written again."""

from __future__ import annotations

import threading
import zlib
from dataclasses import dataclass, field

from unspool.catalog.base import Catalog
from unspool.exchange.writing import body_bytes, info_bytes, run_bytes
from unspool.model.errors import RunNotFoundError, UnavailableError, UnspoolError
from unspool.model.foreign import ForeignRun
from unspool.recorder.masking.masker import masker_for
from unspool.recorder.settings import Settings
from unspool.store.delivery import MAX_PIECES, Piece
from unspool.store.reader import LineParser

_RUNS_REMEMBERED = 2000
_ATTEMPTS = 8


@dataclass
class Imported:
    """`added` counts the spans that were new to the store; 0 if the run was there already."""

    id: str
    name: str
    source: str
    format: str
    added: int = 0
    new: bool = False


@dataclass
class _Stored:
    """What a run's file held when it was last seen."""

    size: int = 0
    checksum: int = 0
    ended: set[str | None] = field(default_factory=set)
    closed: bool = False

    def extend(self, data: bytes) -> None:
        self.size, self.checksum = self.size + len(data), zlib.crc32(data, self.checksum)


class Intake:
    """Stores runs that come whole or in parts. Any thread may call it.

    It writes at the end that it last saw. If another writer came between, the catalog takes
    nothing, and the run is read anew.
    """

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings = catalog, settings
        self._lock = threading.Lock()
        self._stored: dict[str, _Stored] = {}

    def add(self, runs: list[ForeignRun], source: str = "") -> list[Imported]:
        """When this returns, the runs are stored."""
        mask = masker_for(self.settings).mask
        results = [
            Imported(r.id, mask(r.name or r.fallback_name), source, str(r.info.get("imported")))
            for r in runs
        ]
        pairs = list(zip(runs, results, strict=True))
        with self._lock:
            for start in range(0, len(pairs), MAX_PIECES):
                self._add_all(pairs[start : start + MAX_PIECES])
        return results

    def add_file(self, run_id: str, data: bytes) -> bool:
        """Store the bytes of a whole run file. False if the run is there already."""
        (receipt,) = self.catalog.receive([Piece(run_id, 0, len(data), data)])
        _check(run_id, receipt.refused)
        return receipt.taken

    def _add_all(self, waiting: list[tuple[ForeignRun, Imported]]) -> None:
        for _ in range(_ATTEMPTS):
            known = [self._stored.pop(run.id, _Stored()) for run, _ in waiting]
            pieces = [
                self._piece(run, stored) for (run, _), stored in zip(waiting, known, strict=True)
            ]
            receipts, again = self.catalog.receive(pieces), []
            for (run, result), stored, piece, receipt in zip(
                waiting, known, pieces, receipts, strict=True
            ):
                _check(run.id, None if stored.size else receipt.refused)
                if receipt.taken:
                    result.new = not stored.size
                    result.added = sum(span.id not in stored.ended for span in run.spans)
                    stored.extend(piece.data)
                    stored.ended.update(span.id for span in run.spans)
                    stored.closed = stored.closed or bool(run.exit)
                    self._remember(run, stored)
                elif run.info.get("open_ended"):
                    self._remember(run, self._read(run.id))
                    again.append((run, result))
            if not (waiting := again):
                return
        raise UnavailableError("other writers keep changing these runs", 1, busy=True)

    def _piece(self, run: ForeignRun, stored: _Stored) -> Piece:
        if not stored.size:
            data = run_bytes(run, self.settings)
        elif any(span.id not in stored.ended for span in run.spans) or (
            run.exit and not stored.closed
        ):
            if stored.closed:
                run.exit, run.notes = None, []
            # The newline ends whatever half line a killed writer has left.
            data = (
                b"\n"
                + info_bytes(run, self.settings)
                + body_bytes(run, self.settings, stored.ended)
            )
        else:
            data = b""
        return Piece(run.id, stored.size, stored.size + len(data), data, stored.checksum)

    def _remember(self, run: ForeignRun, stored: _Stored) -> None:
        if run.info.get("open_ended"):
            self._stored[run.id] = stored
            if len(self._stored) > _RUNS_REMEMBERED:
                del self._stored[next(iter(self._stored))]

    def _read(self, run_id: str) -> _Stored:
        stored, parser = _Stored(), LineParser(f"run {run_id}")
        try:
            while data := self.catalog.portion(run_id, stored.size).data:
                stored.extend(data)
                for line in parser.feed(data):
                    stored.closed = stored.closed or line.type == "exit"
                    if line.type == "end":
                        stored.ended.add(line.span)
        except RunNotFoundError:  # It was removed meanwhile.
            return _Stored()
        return stored


def _check(run_id: str, refused: str | None) -> None:
    if refused:
        raise UnspoolError(f"run {run_id} cannot be stored: {refused}")
