"""A tool raised or returned an error, and the run went on."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, inline, label, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.analysis.tool_results import result_error


def find(facts: Facts) -> Iterator[Finding]:
    tools = facts.spans("tool")
    last_success = {span.name: span for span in tools if facts.succeeded(span)}
    unmended, mended = [], []
    for span in tools:
        error = facts.tool_error(span)
        if error is None or span.id in facts.fatal:
            continue
        origin = facts.origin(span)
        if origin is not span:
            what = f"{label(origin)} failed with {inline(error)}, inside {label(span)}"
        elif span.error and span.error.traceback:
            what = f"{label(span)} raised {inline(error)}"
        else:
            what = f"{label(span)} {'failed with' if span.error else 'returned'} {inline(error)}"
        if origin.error and origin.error.where:
            what += f" ({origin.error.where})"
        later = last_success.get(span.name)
        recovered = later is not None and later.started >= (span.ended or span.started)
        evidence = {"error": quote(error), "origin": origin.id, "recovered": recovered}
        if recovered:
            mended.append(Finding(span, f"{what}; a later call of it worked", evidence, span))
        else:
            unmended.append(Finding(span, f"{what}, and the run went on", evidence, span))
    yield from unmended
    yield from _told(facts)
    yield from mended


def _told(facts: Facts) -> Iterator[Finding]:
    """A trace of model calls alone shows a tool's error only in the next prompt."""
    for request, result in facts.told_results:
        if error := result_error(result):
            what = f"tool {quote(request.name)}, which {label(request.model)} asked for,"
            message = f"{what} returned {inline(error)}, and the run went on"
            yield Finding(request.model, message, {"error": quote(error)}, request.call)


RULE = Rule(find, weight=70)
