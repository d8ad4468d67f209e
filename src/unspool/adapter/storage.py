"""For storage that needs more than `Read`, `Write`, `Store` and `Conversations` declare."""

from __future__ import annotations

from unspool.calls.outside import Active, aread, made_up, read
from unspool.hooks.storage import THROUGH, Own, entering_storage, fork_memory, within_storage

__all__ = [
    "THROUGH",
    "Own",
    "aread",
    "entering_storage",
    "fork_memory",
    "made_up",
    "pair_message_ids",
    "read",
    "recorded_id",
    "within_storage",
]


def recorded_id(read_name: str, id: str | None) -> str | None:
    """The id that the recording's reads of this name have in the place of one drawn by chance."""
    player = Active.player
    return player.fresh_names.recorded(read_name, id) if player and isinstance(id, str) else id


def pair_message_ids(ids: list[str | None]) -> None:
    """Tape the UUIDs in these. In what a replay is served, its own then stand in their place."""
    from unspool.values.evidence import UUID  # Few programs need it.

    found = [next(iter(UUID.findall(id or "")), "") for id in ids]
    if any(found):
        recorded = read("message ids", len(found), lambda: found)
        if player := Active.player:
            pairs = zip(recorded, found, strict=False)
            player.pair_ids("the id of a message", [(a, b) for a, b in pairs if b and a != b])
