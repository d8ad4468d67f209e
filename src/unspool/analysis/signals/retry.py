"""A call or a step had to be tried again, perhaps after a rate limit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from unspool.analysis.facts import Facts, label, quote
from unspool.analysis.signals.failed_validation import rejected
from unspool.analysis.signals.rule import Finding, Rule


def find(facts: Facts) -> Iterator[Finding]:
    attempts: dict[str | None, list[dict[str, Any]]] = defaultdict(list)
    for note in facts.notes("retry"):
        attempts[note.span].append(note.data)
    for span_id, retries in attempts.items():
        span, first = facts.span(span_id), retries[0]
        status, error = first.get("status"), first.get("error") or first.get("reason")
        if isinstance(error, dict):
            error = error.get("message") or error
        cause = quote(error) if error else ""
        if status and str(status) not in cause:
            cause = f"HTTP {status}: {cause}" if cause else f"HTTP {status}"
        message = label(span) if span else "the program"
        message += " hit a rate limit and" if status == 429 else ""
        message += f" was retried {'once' if len(retries) == 1 else f'{len(retries)} times'}"
        message += f" after {cause}" if cause else ""
        # A retry that only follows from a failed validation is no second fault.
        checks = [note for note in (span.notes if span else ()) if note.kind == "validation"]
        invalid = {quote(n.data.get("error")): n for n in checks if n.data.get("ok") is False}
        causes = [invalid.get(quote(retry.get("error"))) for retry in retries]
        fault = rejected(facts, causes[0]) if causes[0] and all(causes) else None
        yield Finding(span, message, {"retries": len(retries), "status": status}, fault)


RULE = Rule(find, weight=35)
