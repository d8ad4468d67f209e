"""`unspool serve`."""

from __future__ import annotations

import gc
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from unspool.cli.options import dir_option, store_option
from unspool.model.errors import FormatError, UnspoolError


@click.command()
@click.argument("run", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=7331, show_default=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any but a loopback address needs a token: see `unspool token`, or set UNSPOOL_TOKEN.",
)
@click.option("--no-open", is_flag=True, help="Do not open the browser.")
@store_option
@dir_option
def command(
    run: str | None, port: int, host: str, no_open: bool, cluster: str | None, dir_: str | None
) -> None:
    """Watch and debug runs in the browser.

    It shows the runs of every process, started before or after it. RUN is the one to open first: an
    id or its start, last, last~1, a run file or another tool's trace.

    \b
    Example:
      unspool serve
      unspool serve last --port 8000
    """
    from unspool.server.serving import serve

    # With the default, the collector takes half of the time of reading a large run.
    gc.set_threshold(50_000, 10, 5)
    with _located(run, dir_) as (store, reference):
        cluster = None if store else cluster
        serve(reference, dir=store, store=cluster, host=host, port=port, open=not no_open)


@contextmanager
def _located(run: str | None, dir_: str | None) -> Iterator[tuple[str | None, str | None]]:
    """The store and the run in it. The server reads only a store, so a file gets one of its own."""
    if run is None or not (os.path.isfile(run) or os.sep in run or "." in run):
        yield dir_, run
        return
    from unspool.store.locate import find_run, find_store

    source = find_run(run, find_store(dir_)).resolve()
    with tempfile.TemporaryDirectory(prefix="unspool-") as spare:
        yield _linked(source, Path(spare)) or _imported(source, spare)


def _linked(source: Path, spare: Path) -> tuple[str, str | None] | None:
    """A plain run file is read where it is, so that it may still grow."""
    from unspool.store.locate import run_path, store_of
    from unspool.store.reader import read_header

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


def _imported(source: Path, spare: str) -> tuple[str, str | None]:
    from unspool.exchange.importing import import_files
    from unspool.recorder.settings import load_settings

    ids = []
    for result in import_files([str(source)], load_settings(dir=spare)):
        if isinstance(result, UnspoolError):
            raise result
        ids.append(result.id)
    return spare, ids[0] if len(ids) == 1 else None
