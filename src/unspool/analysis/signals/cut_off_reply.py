"""A reply stopped at the token limit."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, reply_of
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.text import one_line


def find(facts: Facts) -> Iterator[Finding]:
    for span in facts.models:
        reply = reply_of(span)
        if reply.finish_reason == "length":
            message = f"the reply of {label(span)} was cut off at the token limit"
            message += f', after "{one_line(reply.text[-60:])}"' if reply.text else ""
            yield Finding(span, message, {"output_tokens": reply.usage.output_tokens})


RULE = Rule(find, weight=82)
