"""The UUIDs that lay in the working folder before a replay began, and so are not of its making."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from unspool.model.interrupts import ignored
from unspool.values.made import fingerprint

MOST_FILES, MOST_BYTES = 10_000, 64_000_000
_NOT_DATA = {".git", ".unspool", "node_modules", "site-packages", "__pycache__"}
# With every hex digit as an x, the search is one for a fixed text, which is many times faster.
_SHAPE = bytes.maketrans(b"x0123456789abcdefABCDEF", b" " + b"x" * 22)
_FORMS = [re.compile(b"-".join(b"x" * n for n in form)) for form in ((8, 4, 4, 4, 12), (32,))]


def ids_in_files(folder: str, before: float) -> set[int]:
    """Their fingerprints. The files nearest to the top are read first."""
    found, room = set[int](), MOST_BYTES
    for path in _files_in(folder, before):
        with ignored(OSError), open(path, "rb") as file:
            data = file.read(min(room, MOST_BYTES // 4))
            room -= len(data)
            shape = data.translate(_SHAPE)
            for form in _FORMS:
                ids = (data[id.start() : id.end()].decode() for id in form.finditer(shape))
                found.update(map(fingerprint, ids))
        if not room:
            break
    return found


def _files_in(folder: str, before: float) -> Iterator[str]:
    folders, seen = [folder], 0
    for each in folders:
        with ignored(OSError):
            for entry in list(os.scandir(each)):
                if (seen := seen + 1) > MOST_FILES:
                    return
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * (entry.name not in _NOT_DATA)
                elif entry.is_file() and entry.stat().st_mtime < before:
                    yield entry.path
