"""A prompt grew fast, in one step or over many."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from unspool.analysis.facts import Facts, label, reply_of
from unspool.analysis.signals.rule import Finding, Rule

FACTOR = 2
TOKENS = 8_000


def find(facts: Facts) -> Iterator[Finding]:
    for calls in facts.models_by_lane():
        sizes = [(span, n) for span in calls if (n := reply_of(span).usage.input_tokens)]
        jumps = [(b - a, a, b, span) for (_, a), (span, b) in pairwise(sizes) if b >= a * FACTOR]
        added, before, after, span = max(jumps, key=lambda j: j[0], default=(0, 0, 0, calls[0]))
        if added >= TOKENS:
            message = f"the prompt grew from {before:,} to {after:,} tokens at {label(span)}"
            yield Finding(span, message, {"before": before, "after": after})
        elif sizes and sizes[-1][1] >= max(sizes[0][1] * FACTOR**2, sizes[0][1] + TOKENS * 2):
            (_, before), (span, after) = sizes[0], sizes[-1]
            message = (
                f"the prompt grew from {before:,} to {after:,} tokens"
                f" over {len(sizes)} calls, up to {label(span)}"
            )
            yield Finding(span, message, {"before": before, "after": after})


RULE = Rule(find, hint=True)
