"""Options and output that several commands share."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import click

from unspool.model.text import json_text, printable

CTRL_C = 130  # The exit status of a command that was interrupted.

dir_option = click.option(
    "--dir",
    "dir_",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="The store, instead of the nearest .unspool folder.",
)
store_option = click.option(
    "--store",
    "cluster",
    metavar="URL",
    envvar="UNSPOOL_STORE",
    help="The OpenSearch cluster that keeps the runs; or set UNSPOOL_STORE.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class CommandLast(click.Command):
    """What follows `--` is a command to run, and goes to `ctx.meta["command"]`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


def print_json(value: Any) -> None:
    click.echo(json_text(value, sys.stdout.encoding))


def say(text: str) -> None:
    """Talk goes to stderr, which may be gone by the time that a program ends."""
    with suppress(OSError):
        click.echo("\n".join(map(printable, text.split("\n"))), err=True)
