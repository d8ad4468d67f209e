"""`unspool scores`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import reporting_damage

DEFAULT_LIMIT = 50


@click.command()
@click.argument("run", required=False)
@click.option("--name", help="Only the scores of this name.")
@json_option
@dir_option
def command(run: str | None, name: str | None, as_json: bool, dir_: str | None) -> None:
    """List the scores of a run, or of all runs, oldest first.

    \b
    Example:
      unspool scores last
      unspool scores --name helpful --json
    """
    from unspool.catalog.api import ask_scores
    from unspool.catalog.scores import scores
    from unspool.opening import open_run
    from unspool.views.terminal import lines
    from unspool.views.terminal.scores import score_table

    opened = None if run is None else open_run(run, dir=dir_)
    capped = opened is None and not as_json
    with reporting_damage():
        if capped:
            found = ask_scores(name, DEFAULT_LIMIT + 1, dir_)
        else:
            found = scores(opened, name=name, dir=dir_)
    if as_json:
        print_json([score.to_json() for score in found])
    elif found:
        shown = found[-DEFAULT_LIMIT:] if capped else found
        lines.write(score_table(shown, opened, lines.width_of(sys.stdout)), sys.stdout)
        if len(shown) < len(found):
            click.echo(f"these are the newest {DEFAULT_LIMIT}; --json gives all", err=True)
    else:
        click.echo("no scores\nhint: add one with `unspool score last helpful 1`", err=True)
