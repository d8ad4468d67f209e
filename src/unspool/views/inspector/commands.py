"""What the panel shows of a command."""

from __future__ import annotations

from typing import Any

from unspool.analysis.build.streams import BINARY
from unspool.analysis.commands import name_of
from unspool.model.keys import Attr
from unspool.model.runs import Span
from unspool.model.text import as_text
from unspool.model.wording import preview
from unspool.providers.loose import obj
from unspool.views.inspector.answers import CommandFacts


def command_facts(span: Span) -> CommandFacts:
    given, output, attrs = obj(span.input), obj(span.output), span.attrs
    status = attrs.get(Attr.EXIT_STATUS)
    return {
        "line": name_of(span),
        "folder": _text(given.get("cwd")),
        "input": _text(given.get("input", attrs.get(Attr.STDIN))),
        "stdout": _text(output.get("stdout")),
        "stderr": _text(output.get("stderr")),
        "exit_status": status if isinstance(status, int) else None,
        "runs_again": _text(attrs.get(Attr.RUNS_AGAIN)),
        "ran_again": _text(attrs.get(Attr.RAN_AGAIN)),
    }


def can_be_served(span: Span) -> bool:
    makes_calls = span.totals.model_calls or span.totals.tool_calls
    has_ended = span.status not in ("running", "interrupted")
    return has_ended and not (makes_calls or span.attrs.get(Attr.RUNS_AGAIN))


def _text(value: Any) -> str | None:
    text = None if value is None else as_text(value)
    return preview(text) if text and text.startswith(BINARY) else text
