"""`unspool ls`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import QueryCommand, query_of, reporting_damage, since_option
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line

DEFAULT_LIMIT = 30


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1)
@click.option(
    "--sort",
    metavar="KEY",
    help="The largest first by started, duration, cost, tokens, meta.KEY or score.NAME.",
)
@click.option("--ascending", is_flag=True, help="The smallest first.")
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
    query: tuple[str, ...],
    sort: str | None,
    ascending: bool,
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

    Every word and term of QUERY must hold for a run, anywhere in it. A minus before a term turns
    it round. A shell needs quotes around < and >.

    \b
    Terms:
      status:failed  name:support  group:chat-7  customer=acme (metadata)
      model:gpt-4.1  tool:refund  agent:Billing  failed:refund
      signal:tool_error  problem:ID  has:score  is:replay
      day:2026-12-22  since:24h  cost>0.5  duration>30s  tokens>10k
      score.helpful<1

    \b
    Example:
      unspool ls --status failed --since 2h
      unspool ls chargeback "late fee" customer=acme
      unspool ls 'cost>0.5' -status:ok --sort cost
    """
    from unspool.catalog.api import ask_runs, run_filter, run_order
    from unspool.views.terminal import lines
    from unspool.views.terminal.listings import run_lines

    if odd := [pair for pair in meta if "=" not in pair]:
        raise UnspoolError(f"`{odd[0]}` is not KEY=VALUE", hint="write it as --meta user=ada")
    capped = limit is None and not as_json
    pairs = dict(pair.split("=", 1) for pair in meta)
    where = run_filter(status, group, name, pairs, since, query=query_of(query))
    order = run_order(sort, ascending)
    with reporting_damage():
        answer = ask_runs(where, order, DEFAULT_LIMIT if capped else limit, dir_)
    found = answer.found
    if as_json:
        print_json([run.summary_json() for run in found])
    elif found:
        lines.write(run_lines(found, lines.width_of(sys.stdout), order.by), sys.stdout)
        if capped and len(found) == DEFAULT_LIMIT != answer.count:
            which = "first" if sort or ascending else "newest"
            click.echo(
                f"these are the {which} {len(found)} of {answer.count:,}; --limit shows more",
                err=True,
            )
    elif query or status or group or name or meta or since or limit == 0:
        click.echo("no run matches", err=True)
        if len(query) == 1 and len(where.terms) > 1:
            terms = " and ".join(term.typed for term in where.terms)
            click.echo(f"hint: the query was read as {one_line(terms, 300)}", err=True)
    else:
        click.echo("no runs yet\nhint: record one with `unspool run agent.py`", err=True)
