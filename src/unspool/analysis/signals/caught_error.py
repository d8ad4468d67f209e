"""Something other than a tool failed, and the program went on."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.commands import is_handled
from unspool.analysis.facts import Facts, inline, label, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.analysis.tool_results import gist
from unspool.model.keys import Attr


def find(facts: Facts) -> Iterator[Finding]:
    told = {facts.origin(span).id for span in facts.spans("tool") if span.status == "failed"}
    for span in facts.run.spans:
        if span.status != "failed" or facts.origin(span) is not span or is_handled(span):
            continue
        if (
            span.id not in told
            and span.id not in facts.fatal
            and not span.attrs.get(Attr.TRIGGERED)
        ):
            error = quote(str(span.error or "Error"))
            what = (
                "is marked as failed, with no message"
                if error == "Error"
                else f"failed with {inline(gist(str(span.error)))}"
            )
            message = f"{label(span)} {what}, and the run went on"
            yield Finding(span, message, {"error": error})


RULE = Rule(find, weight=65)
