"""The server reads only a store, so a file that it is asked to show gets one of its own."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unspool.catalog.local.catalog import intake_for
from unspool.importers.followed import FollowedFile
from unspool.model.errors import FormatError
from unspool.settings import load_settings
from unspool.store.locate import run_path, store_of
from unspool.store.reader import read_header


@contextmanager
def store_with(file: Path) -> Iterator[tuple[str, str | None]]:
    """The store, and the run's id unless the file holds several."""
    source = file.resolve()
    with tempfile.TemporaryDirectory(prefix="unspool-") as spare:
        if linked := _linked(source, Path(spare)):
            yield linked
            return
        with closing(FollowedFile(source, intake_for(load_settings(dir=spare)))) as followed:
            yield spare, followed.ids[0] if len(followed.ids) == 1 else None


def _linked(source: Path, spare: Path) -> tuple[str, str | None] | None:
    """A plain run file is read where it is, so that it may still grow."""
    try:
        header = read_header(source)
    except FormatError:
        return None
    if source.suffix == ".gz":
        return None
    store = store_of(source) or spare
    if run_path(store, header.id or "", header.time) != source:
        link = run_path(store := spare, header.id or "", header.time)
        link.parent.mkdir(parents=True)
        link.symlink_to(source)
    return str(store), header.id
