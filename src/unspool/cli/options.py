"""Options and output that several commands share."""

from __future__ import annotations

import sys
from typing import Any

import click

from unspool.model.text import json_text

dir_option = click.option(
    "--dir",
    "dir_",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="The store, instead of the nearest .unspool folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(value: Any) -> None:
    click.echo(json_text(value, sys.stdout.encoding))
