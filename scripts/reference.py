"""Write docs/reference.md from the commands' help and the public functions' docstrings."""

# ruff: noqa: E501

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import unspool
from unspool.cli.main import unspool as cli

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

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

| object | has |
|---|---|
| `Run`, from `load()` | `id name status started duration_s groups meta totals spans events artifacts path`, `walk()`, `span(SPAN)` |
| `Span` | `id parent kind name status started duration_s input output error notes attrs children totals` |
| `Note` | `kind time span data` |
| `Totals` | `spans model_calls tool_calls tool_errors handoffs input_tokens output_tokens cost_usd`. `input_tokens` includes cached tokens. An unknown count or price is `None`. |
| `Event` | `type time span name data run` |

To attach by hand, `unspool.integrations` has `langchain.CallbackHandler`,
`openai_agents.TraceProcessor` and `otel.SpanProcessor`. Anything else below `unspool` is private.
"""


def commands(group: Any = cli, parent: Any = None) -> Iterator[click.Context]:
    parent = parent or click.Context(group, info_name="unspool", terminal_width=100)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name, max_content_width=100)
        yield context
        if isinstance(command, click.Group):
            yield from commands(command, context)


def parameters(thing: Any) -> list[inspect.Parameter]:
    if isinstance(thing, type) and issubclass(thing, BaseException):
        return []
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
    ]


def page() -> str:
    parts = [INTRODUCTION, "## Commands\n"]
    for context in commands():
        text = re.sub(r"\n +--help .*", "", context.get_help())
        parts.append(f"### {context.command_path}\n\n```text\n{text}\n```\n")
    parts.append("## Python\n")
    for name in unspool.__all__:
        thing = getattr(unspool, name)
        shown = str(inspect.Signature(parameters(thing))) if name.islower() else ""
        shown = re.sub(r"<object object at \w+>", "...", shown)
        parts.append(f"### {name}\n\n`unspool.{name}{shown}`\n\n{inspect.getdoc(thing)}\n")
    return "\n".join([*parts, OBJECTS])


if __name__ == "__main__":
    PAGE.write_text(page())
