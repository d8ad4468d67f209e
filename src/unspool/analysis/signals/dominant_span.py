"""One call took most of the run's time."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, label
from unspool.analysis.signals.rule import Finding, Rule

SHARE = 0.6
SECONDS = 2.0
FEWEST_CALLS = 3


def find(facts: Facts) -> Iterator[Finding]:
    leaves = [span for span in facts.run.spans if not span.children and span.duration_s]
    if len(leaves) < FEWEST_CALLS or not facts.run.duration_s:
        return
    slowest = max(leaves, key=lambda span: span.duration_s or 0)
    seconds = slowest.duration_s or 0
    share = min(1.0, seconds / facts.run.duration_s)
    if seconds >= SECONDS and share >= SHARE:
        message = f"{label(slowest)} took {seconds:.1f}s, {share:.0%} of the run"
        yield Finding(slowest, message, {"duration_s": seconds, "share": round(share, 3)})


RULE = Rule(find, hint=True)
