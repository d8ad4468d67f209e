"""Import files, folders and standard input into the store."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from unspool.analysis.collector import collector_paused
from unspool.catalog.local import LocalCatalog
from unspool.exchange import reading
from unspool.exchange.documents import read_bytes
from unspool.exchange.own_files import import_own
from unspool.exchange.storing import Imported, Intake
from unspool.model.errors import UnspoolError
from unspool.recorder.settings import Settings

STDIN = "-"
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".otlp")


def import_files(names: Iterable[str], settings: Settings) -> Iterator[Imported | UnspoolError]:
    """Each run as it is stored. A file that cannot be read gives an error, and the others go on."""
    intake = Intake(LocalCatalog(settings.store), settings)
    for name in names:
        files = _files_in(Path(name)) if name != STDIN and os.path.isdir(name) else [name]
        if not files:
            yield UnspoolError(f"{name} holds no file that ends in {', '.join(_SUFFIXES)}")
        for file in files:
            try:
                yield from _import(file, intake)
            except UnspoolError as error:
                yield error
            except OSError as error:
                yield UnspoolError(f"{error.filename or file}: {error.strerror or error}")


def _files_in(folder: Path) -> list[str]:
    """Hidden files are left out: they are an editor's, an archiver's or the store's own."""
    return [
        str(path)
        for path in sorted(folder.rglob("*"))
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]


def _import(file: str, intake: Intake) -> Iterator[Imported]:
    name = "stdin" if file == STDIN else file
    data = read_bytes(sys.stdin.buffer, name) if file == STDIN else reading.file_bytes(Path(file))
    if reading.is_own(data):
        yield import_own(data, name, intake)
    else:
        with collector_paused():
            added = intake.add(reading.read_runs(data, name), name)
        yield from added
