"""`unspool ls`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import reporting_damage, since_option
from unspool.model.errors import UnspoolError

DEFAULT_LIMIT = 30


@click.command()
@click.option("--status", help="ok, warning, failed, running, paused, cancelled or interrupted.")
@click.option("--group", help="Only the runs of this group.")
@click.option("--name", help="Only runs whose name contains this.")
@click.option("--meta", multiple=True, metavar="K=V", help="Only runs with this metadata.")
@since_option
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"At most N runs.  [default: {DEFAULT_LIMIT}; with --json, all]",
)
@json_option
@dir_option
def command(
    status: str | None,
    group: str | None,
    name: str | None,
    meta: tuple[str, ...],
    since: str | None,
    limit: int | None,
    as_json: bool,
    dir_: str | None,
) -> None:
    """List the recorded runs, newest first.

    \b
    Example:
      unspool ls --status failed --since 2h
    """
    from unspool.catalog.api import runs
    from unspool.views import lines
    from unspool.views.listings import run_lines

    if odd := [pair for pair in meta if "=" not in pair]:
        raise UnspoolError(f"`{odd[0]}` is not KEY=VALUE", hint="write it as --meta user=ada")
    capped = limit is None and not as_json
    with reporting_damage():
        found = runs(
            status=status,
            group=group,
            name=name,
            meta=dict(pair.split("=", 1) for pair in meta),
            since=since,
            limit=DEFAULT_LIMIT + 1 if capped else limit,
            dir=dir_,
        )
    if as_json:
        print_json([run.summary_json() for run in found])
    elif found:
        shown = found[:DEFAULT_LIMIT] if capped else found
        lines.write(run_lines(shown, lines.width_of(sys.stdout)), sys.stdout)
        if len(shown) < len(found):
            click.echo(f"these are the newest {DEFAULT_LIMIT}; --limit shows more", err=True)
    elif status or group or name or meta or since or limit == 0:
        click.echo("no run matches", err=True)
    else:
        click.echo("no runs yet\nhint: record one with `unspool run agent.py`", err=True)
