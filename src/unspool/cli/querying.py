"""What `ls`, `search` and `stats` share: filters, a progress bar, and warnings of damaged runs."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import click

from unspool.model.text import one_line

since_option = click.option(
    "--since",
    metavar="WHEN",
    help="Only what is newer than an age (2h, 7d) or a date (2026-12-25).",
)
_PROBLEMS_SHOWN = 10
_PATIENCE_S = 0.5
_Item = TypeVar("_Item")


def track(items: list[_Item]) -> Iterator[_Item]:
    """Show progress once indexing takes a noticeable time: a bar, or one line in a pipe."""
    deadline = time.monotonic() + _PATIENCE_S
    for done, item in enumerate(items):
        if time.monotonic() > deadline:
            label = f"indexing {len(items) - done:,} more runs"
            with click.progressbar(items[done:], label=label, file=sys.stderr) as bar:
                yield from bar
            return
        yield item


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Show the progress of indexing, and afterwards name the damaged runs."""
    from unspool.catalog.api import progress

    token = progress.set(track)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        progress.reset(token)
    for warning in caught[:_PROBLEMS_SHOWN]:
        click.echo(f"warning: {one_line(str(warning.message), 600)}", err=True)
    if len(caught) > _PROBLEMS_SHOWN:
        click.echo(f"warning: {len(caught) - _PROBLEMS_SHOWN:,} more files are damaged", err=True)
