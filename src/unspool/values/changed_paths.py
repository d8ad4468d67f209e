"""Which parts of a run context a tool changed, so that a replay leaves the others as they are.

Were all of it put back, a program that now builds another context would go on with the recorded
one, and pass for the same. Every value here is encoded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from unspool.model.events import TAG
from unspool.store.encoding import json_encoder

# The keys and field names that lead to a part. An empty one is the whole.
Path = list[str]
# "unset" follows from the fields that a pydantic model was given.
_OF_THE_ENTRIES = ("v", "unset")


def changed_paths(before: Any, after: Any) -> Iterator[Path]:
    encode = json_encoder()
    if encode(before) == encode(after):  # Unlike ==, it tells 1 from True, and orders apart.
        return
    old, new = _entries(before), _entries(after)
    if old is None or new is None or _frame(before) != _frame(after) or _is_reordered(old, new):
        yield []
        return
    for key in old | new:
        if key in old and key in new:
            yield from ([key, *rest] for rest in changed_paths(old[key], new[key]))
        else:
            yield [key]


def with_changes(now: Any, recorded: Any, paths: list[Path], give: Callable[[Any], Any]) -> Any:
    """`now`, with what `recorded` has at these paths. Each such part passes through `give`."""
    present, wanted = _entries(now), _entries(recorded)
    if [] in paths or present is None or wanted is None:
        return give(recorded)
    below: dict[str, list[Path]] = {}
    for key, *rest in paths:
        below.setdefault(key, []).append(rest)
    entries = {key: item for key, item in present.items() if key in wanted or key not in below}
    for key, item in wanted.items():
        if key in below:
            entries[key] = with_changes(present.get(key), item, below[key], give)
    return now | {"v": entries} if TAG in now else entries


def _entries(value: Any) -> dict[str, Any] | None:
    """Of a dict with plain keys, or of an object."""
    if type(value) is dict and value.get(TAG) in ("object", "mapping", "subclass"):
        value = value["v"]
    return value if type(value) is dict and TAG not in value else None


def _frame(value: dict[str, Any]) -> dict[str, Any]:
    """What a value says beside its entries, such as its class."""
    names = value.keys() - _OF_THE_ENTRIES if TAG in value else ()
    return {name: value[name] for name in names}


def _is_reordered(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return [key for key in old | new if key in new] != list(new)
