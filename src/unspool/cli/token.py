"""`unspool token`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from unspool.cli.options import dir_option, json_option, print_json, store_option
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line

if TYPE_CHECKING:
    from unspool.server.tokens import IssuedTokens


@click.group()
def command() -> None:
    """Make, list and revoke the tokens of a team's server.

    Run it where the runs are kept: with the server's --store, or else on its store's folder.

    \b
    Example:
      unspool token create ada --read --store http://localhost:9200
    """


@command.command()
@click.argument("name")
@click.option("--read", is_flag=True, help="For a person: the inspector and the reading commands.")
@click.option("--write", is_flag=True, help="For a machine: pushing runs and sending OTLP.")
@click.option("--score", is_flag=True, help="Giving and pushing scores; alone or beside another.")
@store_option
@dir_option
def create(
    name: str, read: bool, write: bool, score: bool, cluster: str | None, dir_: str | None
) -> None:
    """Print a new token. It is kept only as a hash, so it cannot be shown again.

    \b
    Example:
      unspool token create fleet --write
      unspool token create ada --read --score
    """
    if (read and write) or not (read or write or score):
        raise UnspoolError(
            "a token either reads or writes", hint="add one of --read and --write, or --score alone"
        )
    access = "read" if read else "write" if write else "score"
    click.echo(_tokens(cluster, dir_).create(name, access, scores=score))


@command.command()
@json_option
@store_option
@dir_option
def ls(as_json: bool, cluster: str | None, dir_: str | None) -> None:
    """List the tokens' names.

    \b
    Example:
      unspool token ls
    """
    from unspool.model.runs import iso_time
    from unspool.views.terminal.words import moment

    found = _tokens(cluster, dir_).all()
    if as_json:
        print_json(
            [
                {
                    "name": t.name,
                    "access": t.access,
                    "rights": t.rights,
                    "created": iso_time(t.created),
                }
                for t in found
            ]
        )
        return
    for token in found:
        click.echo(f"{moment(token.created)}  {', '.join(token.rights):12}  {one_line(token.name)}")
    if not found:
        click.echo("no tokens\nhint: make one with `unspool token create NAME --read`", err=True)


@command.command()
@click.argument("name")
@store_option
@dir_option
def revoke(name: str, cluster: str | None, dir_: str | None) -> None:
    """End a token, given by its name or as itself, on every server at once.

    \b
    Example:
      unspool token revoke fleet
    """
    click.echo(f"revoked {one_line(_tokens(cluster, dir_).revoke(name).name)}", err=True)


def _tokens(cluster: str | None, dir_: str | None) -> IssuedTokens:
    from unspool.server.tokens import ClusterVault, FolderVault, IssuedTokens
    from unspool.settings import load_settings

    if cluster is None:
        return IssuedTokens(FolderVault(load_settings(dir=dir_).store))
    from unspool.catalog.cluster.connection import Connection

    return IssuedTokens(ClusterVault(Connection(cluster)))
