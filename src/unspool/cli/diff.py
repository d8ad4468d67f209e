"""`unspool diff`."""

from __future__ import annotations

import sys
from dataclasses import asdict

import click

from unspool.cli.options import dir_option, json_option, print_json


@click.command()
@click.argument("a")
@click.argument("b", default="last")
@click.option("-v", "--verbose", is_flag=True, help="Every difference.")
@json_option
@dir_option
def command(a: str, b: str, verbose: bool, as_json: bool, dir_: str | None) -> None:
    """Show where two runs part. B is by default the last run.

    Fresh ids, timestamps and the order of parallel steps are no differences. The exit status is 1
    if the runs differ.

    \b
    Example:
      unspool diff last~1 last
    """
    from unspool.analysis.collector import collector_paused
    from unspool.analysis.diff import diff
    from unspool.exchange.sources import open_run

    with collector_paused():
        runs = open_run(a, dir=dir_), open_run(b, dir=dir_)
        found = diff(*runs)
    if as_json:
        print_json(asdict(found))
    else:
        from unspool.views import lines
        from unspool.views.difference import diff_lines

        lines.write(diff_lines(*runs, found, lines.width_of(sys.stdout), verbose), sys.stdout)
    sys.exit(0 if found.same else 1)
