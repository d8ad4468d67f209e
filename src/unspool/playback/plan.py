"""What a replay was asked to do. Every process of the program is given this."""

from __future__ import annotations

import msgspec


class Plan(msgspec.Struct, omit_defaults=True):
    """`start` and the keys of `answers` are span ids. `ledger` is the file that processes share."""

    tape: str
    ledger: str = ""
    start: str | None = None
    answers: dict[str, str] = {}
    live_on_mismatch: bool = False
    live_tools: bool = False
    allowed_hosts: tuple[str, ...] = ()
    # A fork reads back its own writes to memory and stores, and so must a replay of that fork.
    own_memory: bool = False

    @property
    def is_fork(self) -> bool:
        return bool(self.start or self.answers or self.live_on_mismatch)
