"""Tell what one of several parallel steps changed from what a reducer made of all their writes.

The recorder calls no reducer, so it can only cut each step's share out of the result. That share
stands where the step's own output bears it out. Otherwise all who wrote there have the change.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from unspool.analysis.build.state_changes import changes
from unspool.model.text import as_text

_MOST_NAMES = 5
_Change = dict[str, Any]


class Share(NamedTuple):
    """A step, what it returned, and the state around the share that was cut out for it."""

    name: str
    output: Any
    before: Any
    after: Any


def with_shared_changes(shares: list[Share]) -> list[list[_Change]]:
    """The changes of each step. One that is not its own names its makers in `shared_by`."""
    if not all(isinstance(state, dict) for s in shares for state in (s.before, s.after)):
        shares = [Share(s.name, {"": s.output}, {"": s.before}, {"": s.after}) for s in shares]
    updates = [_update_in(share.output) for share in shares]
    own = [_changes_by_key(share.before, share.after) for share in shares]
    writers: dict[str, list[int]] = defaultdict(list)
    for number, (update, changed) in enumerate(zip(updates, own, strict=True)):
        for key in update | changed:
            writers[key].append(number)
    whole = _changes_by_key(shares[0].before, shares[-1].after)
    for key, numbers in writers.items():
        steps = (
            (shares[n].before.get(key), updates[n].get(key), shares[n].after.get(key))
            for n in numbers
        )
        if len(numbers) > 1 and not all(_is_own(*step) for step in steps):
            names = counted([shares[number].name for number in numbers])
            shared = [change | {"shared_by": names} for change in whole.get(key, ())]
            for number in numbers:
                own[number][key] = shared
    return [[change for found in changed.values() for change in found] for changed in own]


def _changes_by_key(before: dict[str, Any], after: dict[str, Any]) -> dict[str, list[_Change]]:
    def part(state: dict[str, Any], key: str) -> dict[str, Any]:
        return {key: state[key]} if key in state else {}

    found = {key: changes(part(before, key), part(after, key)) for key in before | after}
    return {key: some for key, some in found.items() if some}


def _update_in(output: Any) -> dict[str, Any]:
    """A step returns its update, or else one or more `Command`s that hold it."""
    update: dict[str, Any] = {}
    for part in output if isinstance(output, list) else [output]:
        if isinstance(part, dict):
            update |= part | (part["update"] if isinstance(part.get("update"), dict) else {})
    return update


def _is_own(before: Any, written: Any, after: Any) -> bool:
    """Whether the step's write, simply added to what was there, gives its share."""
    if isinstance(after, list):
        old, items = before or [], written if isinstance(written, list) else [written]
        if not isinstance(old, list):
            return False
        added = after[len(old) :]
        if after[: len(old)] == old and len(added) == len(items):
            return all(map(_is_item, items, added))
        return set(map(as_text, after)) == set(map(as_text, old + items))  # As a set is written.
    if isinstance(after, dict) and isinstance(written, dict) and isinstance(before, dict | None):
        return after == (before or {}) | written
    if isinstance(after, str) and isinstance(written, str) and isinstance(before, str | None):
        return after == (before or "") + written
    return False


def _is_item(written: Any, added: Any) -> bool:
    """`add_messages` makes a message of a text or a pair, and gives each one an id."""
    if written == added or not (isinstance(added, dict) and "content" in added):
        return bool(written == added)
    if isinstance(written, dict):
        return bool(written.get("content") == added["content"])
    return bool(
        (written[-1] if isinstance(written, list) and written else written) == added["content"]
    )


def counted(names: list[str]) -> str:
    counts = Counter(names)
    listed = [name if count == 1 else f"{name} ×{count:,}" for name, count in counts.items()]
    more = f" and {len(listed) - _MOST_NAMES:,} more" if len(listed) > _MOST_NAMES else ""
    return ", ".join(listed[:_MOST_NAMES]) + more
