"""The replies to a request that was changed by hand and sent again."""

from __future__ import annotations

from dataclasses import dataclass, field

from unspool.model.messages import Message


@dataclass
class Alike:
    """Replies with one decision. Where the recorded one called a tool, all texts are one group."""

    decision: str
    as_recorded: bool
    replies: list[list[Message]] = field(default_factory=list)


@dataclass
class Tried:
    groups: list[Alike]
    calls: int
    cost_usd: float | None
    stopped: str | None
    notes: list[str]
