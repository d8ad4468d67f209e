"""`unspool mcp`."""

from __future__ import annotations

import click

from unspool.cli.options import dir_option


@click.command()
@click.option(
    "--max-cost",
    type=float,
    metavar="USD",
    help="Also let it ask why, try a request, replay, keep and run an eval, for this sum in all.",
)
@dir_option
def command(max_cost: float | None, dir_: str | None) -> None:
    """Let a coding assistant read runs: an MCP server on stdio.

    It can list, explain, show, search and diff runs and read one span. Without --max-cost it
    changes nothing and spends nothing.

    \b
    Example, as an assistant's MCP settings hold it:
      {"mcpServers": {"unspool": {"command": "unspool", "args": ["mcp"]}}}
    """
    from unspool.catalog.api import open_catalog
    from unspool.server.mcp import create_server

    create_server(open_catalog(dir_), max_cost).run()
