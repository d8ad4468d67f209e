"""A model finished with neither text nor a tool call."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, reply_of
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    for span in facts.models:
        reply = reply_of(span)
        if span.status != "ok" or reply.finish_reason != "stop" or not facts.has_content(span):
            continue
        parts = [part for message in reply.messages for part in message.parts]
        if reply.text.strip() or any(part.type not in ("text", "reasoning") for part in parts):
            continue
        # A trace that lacks the prompt too was recorded without its messages.
        if facts.prompt(span).messages:
            yield Finding(span, f"{label(span)} gave an empty reply")


RULE = Rule(find, weight=50)
