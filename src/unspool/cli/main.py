"""The entry point: finds the command, and turns unspool's errors into text and exit status 2."""

from __future__ import annotations

import sys
from importlib import import_module

import click

from unspool.model.errors import UnspoolError
from unspool.model.text import printable

# Each module defines `command`.
COMMANDS = {
    "run": "run",
    "ls": "ls",
    "show": "show",
    "serve": "serve",
    "search": "search",
    "stats": "stats",
    "problems": "problems",
    "explain": "explain",
    "why": "why",
    "diff": "diff",
    "score": "score",
    "scores": "scores",
    "graph": "graph",
    "import": "import_",
    "export": "export",
    "mcp": "mcp",
    "replay": "replay",
    "keep": "keep",
    "eval": "eval",
    "artifacts": "artifacts",
    "rm": "rm",
    "prune": "prune",
    "push": "push",
    "token": "token",
    "doctor": "doctor",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"unspool.cli.{COMMANDS[cmd_name]}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="unspool")
def unspool() -> None:
    """Record any agent run, see what went wrong, and replay it offline.

    \b
    Example:
      unspool run agent.py
      unspool show
    """


def main() -> None:
    try:
        unspool(prog_name="unspool")
    except UnspoolError as error:
        _fail(error.message, error.hint)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), None)


def _fail(message: str, hint: str | None) -> None:
    click.echo(f"error: {printable(message)}", err=True)
    if hint:
        click.echo(f"hint: {printable(hint)}", err=True)
    sys.exit(2)
