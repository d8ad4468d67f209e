"""Functions that are told of every event, whole and already redacted."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from unspool.model.tags import plain
from unspool.recorder.faults import shielded

if TYPE_CHECKING:
    from unspool.model.lines import Event

listeners: list[Callable[[Event], object]] = []
_telling: ContextVar[bool] = ContextVar("unspool_telling", default=False)
_OWN_FIELDS = ("type", "time", "span", "name")


def add_listener(listener: Callable[[Event], object]) -> Callable[[], None]:
    """Call `listener(event)` for each event of this process. Gives a function that removes it.

    It runs in the thread that made the event, so keep it quick. If it raises, there is one warning.
    """
    listeners.append(listener)

    def remove() -> None:
        with suppress(ValueError):
            listeners.remove(listener)

    return remove


def tell(run_id: str, line: dict[str, Any]) -> None:
    from unspool.model.lines import Event

    if _telling.get():  # A listener that records would otherwise never end.
        return
    data = {name: plain(value) for name, value in line.items() if name not in _OWN_FIELDS}
    event = Event(line["type"], line["time"], line.get("span"), line.get("name"), data, run_id)
    token = _telling.set(True)
    try:
        for listener in tuple(listeners):
            with shielded("calling a listener"):
                listener(event)
    finally:
        _telling.reset(token)
