"""What changed between two states, as `{path, op, before, after}`."""

from __future__ import annotations

from typing import Any

_ABSENT: Any = object()


def changes(before: Any, after: Any) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    stack = [("", before, after)]
    while stack:
        path, old, new = stack.pop()
        if old is new or (type(old) is type(new) and old == new):
            continue
        if old is _ABSENT:
            found.append({"path": path, "op": "added", "before": None, "after": new})
        elif new is _ABSENT:
            found.append({"path": path, "op": "removed", "before": old, "after": None})
        elif isinstance(old, dict) and isinstance(new, dict):
            stack += [
                (f"{path}.{key}" if path else key, old.get(key, _ABSENT), new.get(key, _ABSENT))
                for key in reversed(old | new)
            ]
        elif isinstance(old, list) and isinstance(new, list):
            stack += reversed([(f"{path}[{at}]", a, b) for at, a, b in _aligned(old, new)])
        else:
            found.append({"path": path, "op": "changed", "before": old, "after": new})
    return found


def _aligned(old: list[Any], new: list[Any]) -> list[tuple[int, Any, Any]]:
    """Pairs of items, without the equal ends: one insertion is then one change."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return [
        (at, old[at] if at < old_end else _ABSENT, new[at] if at < new_end else _ABSENT)
        for at in range(start, max(old_end, new_end))
    ]
