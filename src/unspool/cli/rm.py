"""`unspool rm`."""

from __future__ import annotations

import click

from unspool.cli.options import dir_option
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@dir_option
def command(runs: tuple[str, ...], dir_: str | None) -> None:
    """Remove runs and their artifacts. If one of them cannot be removed, none is.

    \b
    Example:
      unspool rm last 7f3a
    """
    from unspool.catalog.api import refuse_on_server
    from unspool.catalog.local.catalog import LocalCatalog
    from unspool.settings import load_settings
    from unspool.store.locate import find_run
    from unspool.store.retention import is_running, remove_run

    refuse_on_server("rm", dir_)
    store = load_settings(dir=dir_).store
    paths = list(dict.fromkeys(find_run(reference, store).absolute() for reference in runs))
    for path in paths:
        if path.suffix != ".jsonl" or path.parent.parent.resolve() != (store / "runs").resolve():
            raise UnspoolError(
                f"{path} is not a run in the store {store}", hint="remove it as any other file"
            )
        if is_running(path):
            raise UnspoolError(f"run {path.stem} is still running", hint="stop its program first")
    for path in paths:
        remove_run(store, path)
        click.echo(f"removed run {one_line(path.stem)}", err=True)
    LocalCatalog(store).forget_removed()
