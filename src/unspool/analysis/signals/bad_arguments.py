"""A model's arguments are not JSON, or break the schema of the tool."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, Request, label, quote, reply_of
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    for request in facts.requests:
        if facts.has_content(request.model) and (problem := _problem(facts, request)):
            message = f"{label(request.model)} called {quote(request.name)} with bad arguments"
            message += f": {quote(problem)}"
            if request.answer and (error := facts.tool_error(request.answer)):
                message += f"; {label(request.answer)} gave {quote(error)}"
            evidence = {"arguments": quote(request.part.arguments), "problem": quote(problem)}
            yield Finding(request.answer or request.model, message, evidence, request.call)


def _problem(facts: Facts, request: Request) -> str | None:
    arguments, tool = request.part.arguments, facts.offered(request.model).get(request.name)
    schema = tool.parameters if tool else None
    if reply_of(request.model).finish_reason is None and request.model.status != "ok":
        return None  # A stream that stopped early leaves half its arguments.
    if isinstance(arguments, str):
        meant_as_json = isinstance(schema, dict) or arguments.lstrip().startswith("{")
        return f"{arguments} is not JSON" if arguments.strip() and meant_as_json else None
    if arguments is None or not isinstance(schema, dict):
        return None
    from unspool.analysis.schemas import violation

    return violation(arguments, schema)


RULE = Rule(find, weight=78)
