"""Tell a call that a model asked for from the program's own use of the same function."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from unspool.model.interrupts import ignored
from unspool.model.messages import Part
from unspool.providers.loose import obj

# A program may act on a stream before its end. Each gives the reader of its calls, while it lives.
under_way: dict[int, Callable[[], Callable[[], list[Part]] | None]] = {}
_latest: deque[Part] = deque(maxlen=100)
_open: Counter[str | None] = Counter()


def note(calls: list[Part]) -> None:
    _latest.extend(calls)
    _open.update(call.name for call in calls)


def forget_calls() -> None:
    _latest.clear()
    _open.clear()


def was_asked_for(name: str, arguments: list[Any]) -> bool:
    """Each call in a reply allows one. A retry has the arguments of one that was made."""
    readers = filter(None, [reader() for reader in list(under_way.values())])
    early = [call for read in readers for call in read() if call.name == name]
    if _open[name] + len(early) > 0:
        _open[name] -= 1
        return True
    plain = [each for each in arguments if type(each) in (str, int, float, list, dict)]
    asked = (obj(call.arguments) for call in (*_latest, *early) if call.name == name)
    with ignored(Exception):  # A list may hold an array, which cannot say whether it is equal.
        return any(
            given in plain or all(value in plain for value in given.values()) for given in asked
        )
    return False
