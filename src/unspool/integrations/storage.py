"""Wrappers for the methods of a program's storage: reads are taped, and a replay skips writes.

Storage classes call their own methods, so only the outermost call counts.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from unspool.playback import boundary
from unspool.recorder.current import current, inside
from unspool.recorder.spans import OpenSpan

Method = Callable[..., Any]

_within: ContextVar[bool] = ContextVar("unspool_storage", default=False)


def within_storage() -> bool:
    return _within.get()


@contextmanager
def entering_storage() -> Iterator[None]:
    token = _within.set(True)
    try:
        yield
    finally:
        _within.reset(token)


def _covered() -> inside:
    """A replay repeats neither the connections nor the embedding calls that storage makes.

    The mark is on an unwritten twin of the current span, since that follows the work into threads.
    """
    if (here := current()) is None:
        return inside(None)
    twin = OpenSpan(here.run, here.id, "custom", here.name, here, here.private)
    twin.memo.update(taped=True, storage=True)
    return inside(twin)


def fork_memory(name: str) -> dict[Any, Any] | None:
    """Where a fork keeps what it would have written, so that it reads that back."""
    player = boundary.Active.player
    return player.memory.setdefault(name, {}) if player and player.plan.own_memory else None


def outermost(
    original: Method, plain: Callable[..., Any], awaited: Callable[..., Any] | None = None
) -> Method:
    """Give the outermost call to `plain` or `awaited`, as `(perform, self, *args, **kwargs)`."""
    if awaited and inspect.iscoroutinefunction(inspect.unwrap(original)):

        @functools.wraps(original)
        async def async_method(*args: Any, **kwargs: Any) -> Any:
            if _within.get():
                return await original(*args, **kwargs)

            async def perform() -> Any:
                with _covered():
                    return await original(*args, **kwargs)

            with entering_storage():
                return await awaited(perform, *args, **kwargs)

        return async_method

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if _within.get():
            return original(*args, **kwargs)

        def perform() -> Any:
            with _covered():
                return original(*args, **kwargs)

        with entering_storage():
            return plain(perform, *args, **kwargs)

    return method


def taped_read(name: str, key: Callable[..., Any]) -> Callable[[Method], Method]:
    """`key` gets the method's arguments, and says what is being read."""

    def plain(perform: Method, /, *args: Any, **kwargs: Any) -> Any:
        return boundary.read(name, key(*args, **kwargs), perform)

    def awaited(perform: Method, /, *args: Any, **kwargs: Any) -> Any:
        return boundary.aread(name, key(*args, **kwargs), perform)

    return lambda original: outermost(original, plain, awaited)


def skipped_write(original: Method) -> Method:
    return outermost(
        original,
        lambda perform, /, *_, **__: boundary.write(perform),
        lambda perform, /, *_, **__: boundary.awrite(perform),
    )
