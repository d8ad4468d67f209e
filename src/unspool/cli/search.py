"""`unspool search`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.cli.querying import reporting_damage, since_option

DEFAULT_LIMIT = 50


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--run", metavar="RUN", help="Only in this run.")
@click.option("--kind", help="Only spans or notes of this kind, such as tool, model or route.")
@click.option("--status", help="Only spans with this status, such as failed.")
@since_option
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"At most N hits.  [default: {DEFAULT_LIMIT}]",
)
@json_option
@dir_option
def command(
    text: tuple[str, ...],
    run: str | None,
    kind: str | None,
    status: str | None,
    since: str | None,
    limit: int | None,
    as_json: bool,
    dir_: str | None,
) -> None:
    """Find text in names, messages, arguments, results, errors and notes.

    Every word must occur, in any letter case, also as part of a longer one. A kind or a status
    (tool, error) finds such spans too. The exit status is 1 if nothing is found.

    \b
    Example:
      unspool search timeout --kind tool --since 7d
      unspool search '"order not found"'
    """
    from unspool.catalog.api import search
    from unspool.catalog.matching import terms_of
    from unspool.views.terminal import lines
    from unspool.views.terminal.listings import hit_lines

    query, wanted = " ".join(text), limit or DEFAULT_LIMIT
    with reporting_damage():
        found = search(
            query,
            run=run,
            kind=kind,
            status=status,
            since=since,
            limit=wanted + 1,
            dir=dir_,
        )
    hits = found[:wanted]
    if as_json:
        print_json([vars(hit) for hit in hits])
    else:
        lines.write(hit_lines(hits, terms_of(query), lines.width_of(sys.stdout)), sys.stdout)
    if not hits:
        click.echo("nothing found", err=True)
        sys.exit(1)
    if len(found) > wanted and limit is None:
        click.echo(f"these are the newest {wanted}; --limit shows more", err=True)
    if not as_json:
        place = (hits[0].run[:8] if run is None else run) + (
            f" --span {hits[0].row}" if hits[0].row else ""
        )
        click.echo(f"hint: to see the first in full, run `unspool show {place}`", err=True)
