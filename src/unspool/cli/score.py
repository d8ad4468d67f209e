"""`unspool score`."""

from __future__ import annotations

import re
from contextlib import suppress

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line, plural


# Unknown options pass, as a value may be negative.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("name")
@click.argument("value", required=False)
@click.option("--span", metavar="SPAN", help="Score one span: its row number or id.")
@click.option("--comment", metavar="TEXT", help="Say why. With this, VALUE may be left out.")
@click.option("--remove", is_flag=True, help="Remove your score of this name.")
@json_option
@dir_option
def command(
    run: str,
    name: str,
    value: str | None,
    span: str | None,
    comment: str | None,
    remove: bool,
    as_json: bool,
    dir_: str | None,
) -> None:
    """Say what you think of a run or a span.

    VALUE is a number, true, false or a text. It takes the place of your earlier score of that name.

    \b
    Example:
      unspool score last helpful 0 --comment "wrong order"
      unspool score 7f3a tone curt --span 5
    """
    from unspool.catalog.scores import remove_scores, score
    from unspool.model.events import SHORT_ID

    for word in (run, name, value or ""):
        if word.startswith("--"):
            raise click.NoSuchOption(word)
    if remove:
        removed = remove_scores(run, name, span=span, dir=dir_)
        if as_json:
            print_json([one.to_json() for one in removed])
        click.echo(f"removed {plural(len(removed), 'score')}", err=True)
        return
    given = score(run, name, _read(value), span=span, comment=comment, dir=dir_)
    if as_json:
        print_json(given.to_json())
    place = f"{f'span {one_line(span)} of ' if span else ''}run {given.run[:SHORT_ID]}"
    said = "a comment" if given.value is None else one_line(given.value)
    again = ", in place of your earlier one" if given.replaces else ""
    click.echo(f"scored {place}: {one_line(given.name)} {said}{again}", err=True)


def _read(typed: str | None) -> bool | int | float | str | None:
    word = (typed or "").strip().lower()
    if word in ("", "null", "true", "false"):
        return {"true": True, "false": False}.get(word)
    if re.fullmatch(r"[-+]?\d+,\d+", word):
        raise UnspoolError(
            f"the comma in `{word}` could mark decimals or thousands", hint="write 0.5 or 1500"
        )
    for kind in () if "_" in word else (int, float):
        with suppress(ValueError):
            return kind(word)
    return typed
