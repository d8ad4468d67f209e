"""Write docs/reference/commands.md from the commands' help and the public functions' docstrings."""

# ruff: noqa: E501

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import unspool
from unspool.cli.main import unspool as cli

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference" / "commands.md"
INTRODUCTION = """\
# Commands and functions

`scripts/reference.py` writes this page from the code. Later releases only add to what is here.

`RUN` is an id or its start, a framework's trace id, `last`, `last~1` or a file's path. `SPAN` is an
id or its start, or a row number from `unspool show`. Data goes to stdout and talk to stderr. The
exit status is 0 for success, 1 for a negative answer (no match, diverged), and 2 for bad input.

For completion, add this to your shell's start-up file, with `zsh_source` or `fish_source` for those:

```shell
eval "$(_UNSPOOL_COMPLETE=bash_source unspool)"
```
"""
OBJECTS = """\
## What you read

[What a run holds](objects.md) describes `Run`, `Span`, `Totals`, `Note` and `Event`.

To attach by hand, `unspool.integrations` has `langchain.CallbackHandler`,
`openai_agents.TraceProcessor` and `otel.SpanProcessor`. `unspool.adapter` and `unspool.testing` are
for [writing an integration](../guides/write-an-integration.md). Anything else below `unspool` is private.
"""


def commands(group: Any = cli, parent: Any = None) -> Iterator[click.Context]:
    parent = parent or click.Context(
        group, info_name="unspool", terminal_width=100, **group.context_settings
    )
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name, max_content_width=100)
        yield context
        if isinstance(command, click.Group):
            yield from commands(command, context)


def parameters(thing: Any) -> list[inspect.Parameter]:
    # Programs catch and read these, and do not make them.
    if isinstance(thing, type) and (
        issubclass(thing, BaseException) or ".model." in thing.__module__
    ):
        return []
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
    ]


def page() -> str:
    parts = [INTRODUCTION, "## Commands\n"]
    for context in commands():
        text = re.sub(r"\n +-h, --help .*", "", context.get_help())
        parts.append(f"### {context.command_path}\n\n```text\n{text}\n```\n")
    parts.append("## Python\n")
    for name in unspool.__all__:
        thing = getattr(unspool, name)
        if name in ("Event", "Note", "Run", "Span", "Totals"):
            continue
        shown = str(inspect.Signature(parameters(thing))) if name.islower() else ""
        shown = re.sub(r"<object object at \w+>", "...", shown)
        parts.append(f"### {name}\n\n`unspool.{name}{shown}`\n\n{inspect.getdoc(thing)}\n")
    return "\n".join([*parts, OBJECTS])


if __name__ == "__main__":
    PAGE.write_text(page())
