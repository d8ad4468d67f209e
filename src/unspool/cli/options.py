"""Options and output that several commands share."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import click

from unspool.model.text import json_text, printable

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


def print_json(value: Any) -> None:
    click.echo(json_text(value, sys.stdout.encoding))


def say(text: str) -> None:
    """Talk goes to stderr, which may be gone by the time that a program ends."""
    with suppress(OSError):
        click.echo("\n".join(map(printable, text.split("\n"))), err=True)
