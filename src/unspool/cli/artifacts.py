"""`unspool artifacts`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import reporting_damage
from unspool.model.errors import UnspoolError
from unspool.model.text import plural

_OWN_GROUP = "\0"


@click.command()
@click.argument("run", required=False)
@click.option(
    "--group",
    is_flag=False,
    flag_value=_OWN_GROUP,
    metavar="[GROUP]",
    help="Those of a whole group; without a name, of the group of RUN.",
)
@click.option(
    "-o",
    "--extract",
    "--output",
    "extract",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Copy them to this folder.",
)
@click.option("--clean", is_flag=True, help="Remove them from the store. The log stays as it is.")
@json_option
@dir_option
def command(
    run: str | None,
    group: str | None,
    extract: str | None,
    clean: bool,
    as_json: bool,
    dir_: str | None,
) -> None:
    """List, extract or remove the files that a run produced.

    \b
    Example:
      unspool artifacts last -o out/
      unspool artifacts --group ticket-42 --clean
    """
    from unspool.catalog.api import load_run
    from unspool.catalog.artifacts import artifacts
    from unspool.views.terminal import lines
    from unspool.views.terminal.listings import artifact_lines

    if group == _OWN_GROUP:
        member = load_run(run or "last", dir_)
        if not member.groups:
            raise UnspoolError(f"run {member.short_id} is in no group", hint="leave out --group")
        run, group = None, member.groups[0]
    with reporting_damage():
        found = artifacts(run, group=group, extract=extract, clean=clean, dir=dir_)
    if as_json:
        print_json([{**vars(a), "path": a.path and str(a.path)} for a in found])
    elif found:
        lines.write(artifact_lines(found), sys.stdout)
    if not found:
        click.echo("no artifacts", err=True)
    elif clean:
        click.echo(f"removed {plural(len(found), 'artifact')} from the store", err=True)
