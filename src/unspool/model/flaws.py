"""What can be wrong with a run's file, as opposed to the run. Decide by `kind`, never by words."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Flaw(NamedTuple):
    kind: Literal[
        "damaged_line",
        "missing_parent",
        "reversed_times",
        "circular_parents",
        "unseen_calls",
        "unhooked",
    ]
    message: str
