"""A call read nothing from the prompt cache, though the one before it did."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from unspool.analysis.facts import Facts, label, reply_of
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    for calls in facts.models_by_lane():
        for earlier, span in pairwise(calls):
            before, now = reply_of(earlier), reply_of(span)
            cached = before.usage.cached_tokens or 0
            long_enough = (now.usage.input_tokens or 0) >= cached
            if (
                cached
                and now.usage.cached_tokens == 0
                and long_enough
                and before.model == now.model
            ):
                message = (
                    f"{label(span)} read nothing from the prompt cache;"
                    f" the call before it read {cached:,} tokens"
                )
                yield Finding(span, message, {"cached_before": cached})


RULE = Rule(find, hint=True)
