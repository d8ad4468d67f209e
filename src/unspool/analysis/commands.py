"""What every reader says of a `command` span."""

from __future__ import annotations

from unspool.model.commands import command_in
from unspool.model.runs import Span
from unspool.model.wording import preview
from unspool.providers.loose import obj


def name_of(span: Span) -> str:
    """Of any span. A command goes by its whole line, where that was kept."""
    return (span.kind == "command" and command_in(span.input)) or span.name


def is_handled(span: Span) -> bool:
    """A command that failed and troubled nothing, as `grep` does when it finds no match."""
    return span.status == "failed" and span.origin is None


def first_words(span: Span) -> str:
    """The start of what it printed, on one line."""
    output = obj(span.output)
    return preview(output.get("stdout") or output.get("stderr") or "")


def last_words(span: Span) -> str:
    """The last line that it printed, which is where most programs say what went wrong."""
    output = obj(span.output)
    printed = str(output.get("stderr") or output.get("stdout") or "")
    return preview(printed.rstrip().rpartition("\n")[2], 200)
