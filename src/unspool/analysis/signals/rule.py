"""What a rule is, and what it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unspool.analysis.facts import Facts, Request
from unspool.model.runs import Note, Span


@dataclass
class Signal:
    """One finding. `span` is an id, or None where the finding is about the program itself."""

    rule: str
    span: str | None
    message: str
    evidence: dict[str, Any] = field(default_factory=dict)


class Finding(NamedTuple):
    """`message` is a lowercase clause that names the span, so that a verdict can quote it.

    Findings of several rules with the same `fault` are one signal, that of the heaviest rule.
    """

    span: Span | None
    message: str
    evidence: dict[str, Any] | None = None
    fault: Request | Span | Note | None = None


class Rule(NamedTuple):
    """The verdict leads with the heaviest rule that fired: causes outweigh their effects."""

    find: Callable[[Facts], Iterator[Finding]]
    weight: int = 0
    hint: bool = False
