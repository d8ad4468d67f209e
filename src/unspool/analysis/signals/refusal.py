"""A model refused, or the provider's filter held back its reply."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label, quote, reply_of
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    for span in facts.models:
        reply = reply_of(span)
        refused = reply.text_of("refusal")
        evidence = {"finish_reason": reply.finish_reason}
        if reply.finish_reason == "content_filter":
            yield Finding(span, f"a content filter stopped the reply of {label(span)}", evidence)
        elif refused or reply.finish_reason == "refusal":
            words = refused or reply.text
            said = f': "{quote(words)}"' if words else ""
            yield Finding(span, f"{label(span)} refused{said}", evidence)


RULE = Rule(find, weight=75)
