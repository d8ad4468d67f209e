"""What the commands on many runs share: the query, a progress bar and warnings of damage."""

from __future__ import annotations

import re
import shlex
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from unspool.model.errors import UnspoolError
from unspool.model.text import one_line

since_option = click.option(
    "--since",
    metavar="WHEN",
    help="Only what is newer than an age (2h, 7d) or a date (2026-12-25).",
)
# Not an option such as `-h` or `-n5`.
_NEGATED = re.compile(r'-(?![a-zA-Z]\d*$)(?:[^\W\d]|")')
_COMPARISON = re.compile(r"\S+ *[<>=]")
_PROBLEMS_SHOWN = 10
_PATIENCE_S = 0.5
_Item = TypeVar("_Item")


class QueryCommand(click.Command):
    """Takes `-status:ok` for a term of the query, and not for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (one for one in self.params if isinstance(one, click.Option))
        valued = {name for option in options if not option.is_flag for name in option.opts}
        shielded = [
            f" {word}" if _NEGATED.match(word) and before not in valued else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, shielded)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnspoolError as error:
            error.hint = error.hint and _for_a_shell(error.hint)
            raise


def _for_a_shell(hint: str) -> str:
    """It would take the quotes that the hint asks for."""
    from unspool.catalog.terms import AS_TEXT

    advice, found, text = hint.partition(AS_TEXT)
    return advice + found + shlex.quote(text) if found else hint


def query_of(arguments: Sequence[str]) -> str:
    """One argument is the query as it is. Among several, each gets back the quotes that it lost."""
    words = [word.strip() for word in arguments]
    return " ".join(map(_requoted, words) if len(words) > 1 else words)


def _requoted(word: str) -> str:
    from unspool.catalog.terms import TERM, TOKEN, quoted

    first, *rest = TOKEN.findall(word) or [""]
    if not rest or '"' in word or any(map(TERM.fullmatch, rest)):
        return word
    if (term := TERM.fullmatch(first)) and term["value"]:
        return word[: term.start("value")] + quoted(word[term.start("value") :])
    return word if _COMPARISON.match(word) else f'"{word}"'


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
    """Show the progress of indexing, and afterwards name damaged runs and a query's mistake."""
    from unspool.catalog.api import progress

    token = progress.set(track)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        progress.reset(token)
    for warning in caught[:_PROBLEMS_SHOWN]:
        click.echo(f"warning: {one_line(_for_a_shell(str(warning.message)), 600)}", err=True)
    if len(caught) > _PROBLEMS_SHOWN:
        click.echo(f"warning: {len(caught) - _PROBLEMS_SHOWN:,} more files are damaged", err=True)
