"""`unspool stats`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import QueryCommand, reporting_damage, since_option


@click.command(cls=QueryCommand)
@click.argument("run", required=False)
@click.option(
    "--by",
    metavar="KEY",
    help="One row for each model, tool, agent, day, group, meta.KEY or score.NAME.",
)
@click.option("--where", metavar="QUERY", help="Only the runs that `unspool ls QUERY` lists.")
@since_option
@json_option
@dir_option
def command(
    run: str | None,
    by: str | None,
    where: str | None,
    since: str | None,
    as_json: bool,
    dir_: str | None,
) -> None:
    """Latency, tokens, cost and errors, of all runs or of one.

    \b
    Example:
      unspool stats --by day --since 30d
      unspool stats --by meta.customer --where status:failed
      unspool stats last
    """
    from dataclasses import asdict

    from unspool.catalog.api import stats
    from unspool.views.terminal import lines
    from unspool.views.terminal.stats import stats_lines

    with reporting_damage():
        found = stats(run, by=by, where=where, since=since, dir=dir_)
    if as_json:
        print_json(asdict(found))
    else:
        lines.write(stats_lines(found, lines.width_of(sys.stdout)), sys.stdout)
