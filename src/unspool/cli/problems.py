"""`unspool problems`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import QueryCommand, query_of, reporting_damage, since_option

DEFAULT_LIMIT = 20


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1)
@since_option
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"At most N problems.  [default: {DEFAULT_LIMIT}; with --json, 500]",
)
@json_option
@dir_option
def command(
    query: tuple[str, ...], since: str | None, limit: int | None, as_json: bool, dir_: str | None
) -> None:
    """Group the failures and signals of many runs by their cause, the largest first.

    QUERY selects the runs, as in `unspool ls`.

    \b
    Example:
      unspool problems --since 7d
      unspool problems customer=acme
    """
    from dataclasses import asdict

    from unspool.catalog.api import ask_problems, run_filter
    from unspool.catalog.problems import MOST_PROBLEMS
    from unspool.views.terminal import lines
    from unspool.views.terminal.problems import problem_lines

    wanted = min(limit or (MOST_PROBLEMS if as_json else DEFAULT_LIMIT), MOST_PROBLEMS)
    with reporting_damage():
        found = ask_problems(run_filter(since=since, query=query_of(query)), wanted, dir_)
    if as_json:
        print_json([asdict(problem) for problem in found.problems])
    elif found.runs:
        lines.write(problem_lines(found, lines.width_of(sys.stdout)), sys.stdout)
    else:
        click.echo("no run matches" if query or since else "no runs yet", err=True)
    if found.more:
        advice = "a query narrows them" if wanted == MOST_PROBLEMS else "--limit shows more"
        click.echo(f"these are the largest {wanted}; {advice}", err=True)
    if found.problems and not as_json:
        largest = found.problems[0]
        explain = "".join(f", and `unspool explain {run[:8]}` one" for run in largest.runs[:1])
        click.echo(f"hint: `unspool ls {largest.query}` shows the first's runs{explain}", err=True)
