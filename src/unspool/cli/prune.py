"""`unspool prune`."""

from __future__ import annotations

import click

from unspool.cli.options import dir_option
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line, plural


@click.command()
@click.option("--older-than", metavar="AGE", help="Runs that began longer ago than this (30d).")
@click.option("--max-size", metavar="SIZE", help="The oldest runs, until the rest fit this (2GB).")
@click.option(
    "--archive",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Keep them here, compressed and with their artifacts.",
)
@click.option("--dry-run", is_flag=True, help="List what would go, and change nothing.")
@dir_option
def command(
    older_than: str | None,
    max_size: str | None,
    archive: str | None,
    dry_run: bool,
    dir_: str | None,
) -> None:
    """Remove or archive old runs. Running runs and other people's files stay.

    Without a limit, the settings prune_older_than and prune_max_size apply.

    \b
    Example:
      unspool prune --older-than 30d --max-size 2GB --dry-run
    """
    from unspool.catalog.local import LocalCatalog
    from unspool.recorder.settings import load_settings, parse_duration, parse_size
    from unspool.store.retention import prune
    from unspool.views import words

    settings = load_settings(dir=dir_, prune_archive=archive)
    if older_than is None and max_size is None:
        older_than, max_size = settings.prune_older_than, settings.prune_max_size
    if older_than is None and max_size is None:
        raise UnspoolError("no limit was given", hint="add --older-than 30d or --max-size 2GB")
    pruned = prune(
        settings.store,
        None if older_than is None else parse_duration(older_than),
        None if max_size is None else parse_size(max_size),
        settings.prune_archive,
        dry_run=dry_run,
    )
    if pruned.runs and not dry_run:
        LocalCatalog(settings.store).forget_removed()
    for run in pruned.runs:
        size = words.size(run.size)
        click.echo(f"{run.id}  {words.moment(run.started)}  {size:>9}  {one_line(run.name)}")
    verb = "archive" if settings.prune_archive else "remove"
    freed, left = words.size(sum(run.size for run in pruned.runs)), words.size(pruned.size_left)
    done = f"{f'would {verb}' if dry_run else f'{verb}d'} {plural(len(pruned.runs), 'run')}"
    click.echo(f"{done} ({freed}), leaving {left}", err=True)
