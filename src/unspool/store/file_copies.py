"""Whole copies of the files that a run changed. They lie beside it, and are not part of its log.

A copy is a list of pieces, and a piece is stored once, so a growing database costs what it gained.
"""

from __future__ import annotations

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from unspool.store.artifacts import artifact_folder
from unspool.store.locate import store_of

FOLDER = ".files"
_PIECE_BYTES = 1 << 16
_DIGEST = re.compile(r"[0-9a-f]{32}")


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def copies_folder(run_file: Path, run_id: str) -> Path:
    """A run outside a store, as in a suite or an archive, has its copies next to it."""
    return artifact_folder(store_of(run_file) or run_file.parent, run_id) / FOLDER


def save_copy(folder: Path, content: bytes, digest: str) -> int:
    """Gives the number of bytes that were new."""
    folder.parent.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    pieces = [content[at : at + _PIECE_BYTES] for at in range(0, len(content) or 1, _PIECE_BYTES)]
    names = [digest_of(piece) for piece in pieces]
    files = dict(zip(names, pieces, strict=True))
    if len(pieces) > 1:
        files[f"{digest}.pieces"] = "\n".join(names).encode()
    new = {name: data for name, data in files.items() if not (folder / name).exists()}
    return sum((folder / name).write_bytes(data) for name, data in new.items())


def read_copy(folder: Path, digest: str) -> bytes | None:
    """None where it is not there, or not whole."""
    if not _DIGEST.fullmatch(digest):
        return None
    listing = folder / f"{digest}.pieces"
    with suppress(OSError, UnicodeError):
        names = _DIGEST.findall(listing.read_text()) if listing.exists() else [digest]
        content = b"".join((folder / name).read_bytes() for name in names)
        return content if digest_of(content) == digest else None
    return None
