"""One run on its way to a server: which piece comes next, and what a receipt means for it."""

from __future__ import annotations

import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from unspool.model.errors import UnspoolError
from unspool.remote.delivery import (
    ARTIFACT_PIECE_BYTES,
    HEARTBEAT_S,
    MAX_FILE_BYTES,
    OTHER_CONTENT,
    Ack,
    Piece,
    check_size,
)
from unspool.store.artifacts import artifact_folder
from unspool.store.file_copies import FOLDER as COPIES
from unspool.store.locks import is_held
from unspool.store.reader import read_header

# A run that came over OTLP has no end. It counts as finished once it has not grown for this long.
_OPEN_ENDED_QUIET_S = 3600
_BLOCK_BYTES = 1 << 22


class Outgoing:
    """Its methods raise `UnspoolError` or `OSError` if the run cannot be delivered.

    The copies of the files that it changed are private, and go only `with_files`.
    """

    def __init__(self, store: Path, path: Path, *, with_files: bool = False) -> None:
        self._with_files = with_files
        header = read_header(path)
        self.path, self.id = path, header.id or ""
        self.held = self.behind = True
        self.sent_at = float("-inf")
        self.left_out: list[str] = []
        self._open_ended = b'"open_ended":true' in bytes(header.data)
        self._folder = artifact_folder(store, self.id)
        self._offset = self._checksum = 0
        self._artifacts: dict[str, int] = {}

    @property
    def finished(self) -> bool:
        if self.held or self.behind:
            return False
        return not self._open_ended or time.time() - self.path.stat().st_mtime > _OPEN_ENDED_QUIET_S

    def pieces(self, room: int) -> list[Piece]:
        """What is new, in about `room` bytes. Nothing, if there is not even a heartbeat due."""
        held = is_held(self.path)  # Asked first: what a writer adds as it leaves is then read.
        with self.path.open("rb") as file:
            total = file.seek(0, 2)
            check_size(total)
            file.seek(self._offset)
            data = file.read(max(0, min(room, total - self._offset)))
        if held or self._offset + len(data) < total:
            data = data[: data.rfind(b"\n") + 1 or (len(data) if len(data) == room else 0)]
            total = total if total - self._offset > room else self._offset + len(data)
        found = [Piece(self.id, self._offset, total, data, self._checksum, held)]
        room, self.behind = room - len(data), found[0].end < total
        for piece in () if self.behind else self._artifact_pieces():
            if (room := room - len(piece.data) - 200) < 0 or len(found) > 100:
                self.behind = True
                break
            found.append(piece)
        beat_due = held and time.monotonic() - self.sent_at >= HEARTBEAT_S
        return found if data or found[1:] or held != self.held or beat_due else []

    def note(self, piece: Piece, receipt: Ack) -> None:
        if receipt.refused:
            raise UnspoolError(receipt.refused)
        self.behind |= not receipt.taken
        if piece.artifact is not None:
            self._artifacts[piece.artifact] = receipt.size
        elif receipt.taken:
            self._offset, self._checksum = receipt.size, receipt.checksum
            self.held, self.sent_at = piece.held, time.monotonic()
        else:
            self._resume(receipt)

    def _resume(self, receipt: Ack) -> None:
        with self.path.open("rb") as file:
            size, checksum = _checksum(file, receipt.size)
        if (size, checksum) != (receipt.size, receipt.checksum):
            longer = size < receipt.size
            raise UnspoolError(
                "the server has more of it than this file" if longer else OTHER_CONTENT
            )
        self._offset, self._checksum = size, checksum
        self.held, self.sent_at = True, float("-inf")

    def _artifact_pieces(self) -> Iterator[Piece]:
        inside = (
            self._folder.parent.resolve() / self._folder.name if self._folder.is_dir() else None
        )
        for path in sorted(inside.rglob("*")) if inside else ():
            if not inside or not path.is_file() or path.resolve() != path:
                continue
            if path.parent == inside / COPIES and not self._with_files:
                continue
            name, total = path.relative_to(inside).as_posix(), path.stat().st_size
            if self._artifacts.get(name) == total or name in self.left_out:
                continue
            if total > MAX_FILE_BYTES or not name.isprintable():
                self.left_out.append(name)
                continue
            first = self._artifacts.get(name, 0) // ARTIFACT_PIECE_BYTES * ARTIFACT_PIECE_BYTES
            with path.open("rb") as file:
                for offset in range(
                    first if first < total else 0, total or 1, ARTIFACT_PIECE_BYTES
                ):
                    file.seek(offset)
                    data = file.read(min(ARTIFACT_PIECE_BYTES, total - offset))
                    yield Piece(self.id, offset, total, data, artifact=name)


def _checksum(file: BinaryIO, wanted: int) -> tuple[int, int]:
    size = checksum = 0
    while block := file.read(min(_BLOCK_BYTES, wanted - size)):
        size, checksum = size + len(block), zlib.crc32(block, checksum)
    return size, checksum
