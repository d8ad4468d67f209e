"""`unspool mcp`."""

from __future__ import annotations

import click

from unspool.cli.options import dir_option


@click.command()
@dir_option
def command(dir_: str | None) -> None:
    """Let a coding assistant read runs: an MCP server on stdio.

    It can list, explain, show, search and diff runs and read one span, and changes no run.

    \b
    Example, as an assistant's MCP settings hold it:
      {"mcpServers": {"unspool": {"command": "unspool", "args": ["mcp"]}}}
    """
    from unspool.catalog.api import open_catalog
    from unspool.server.mcp import create_server

    create_server(open_catalog(dir_)).run()
