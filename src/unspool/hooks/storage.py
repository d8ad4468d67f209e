"""Hooks for a program's storage, such as chat memory: reads are taped, and a replay skips writes.

Storage classes call their own methods, so only the outermost call counts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from unspool.calls import outside
from unspool.calls.arguments import Call, Signature, pass_on
from unspool.calls.traced import style_of
from unspool.hooks.hook import Hook
from unspool.recorder.current import current, inside
from unspool.recorder.spans import OpenSpan

# What a `Write` says of a store that lives in this process, and so is written in a replay too.
THROUGH: Any = object()

_within: ContextVar[bool] = ContextVar("unspool_storage", default=False)


class Own(NamedTuple):
    """A `Read` of what the run itself wrote is not taped: a replay gets it from `answer`."""

    answer: Callable[[], Any]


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
    twin.taped = twin.in_storage = True
    return inside(twin)


def fork_memory(name: str) -> dict[Any, Any] | None:
    """Where a fork keeps what it would have written, so that it reads that back."""
    player = outside.Active.player
    keeps = player is not None and player.plan.own_memory and outside.replaying()
    return player.memory.setdefault(name, {}) if player and keeps else None


class _Storage(Hook):
    required = True

    def plain(self, call: Call, perform: Callable[[], Any]) -> Any:
        raise NotImplementedError

    async def awaited(self, call: Call, perform: Callable[[], Any]) -> Any:
        raise NotImplementedError

    def wrapper(self, original: Any, signature: Signature) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            if _within.get():
                return original(*args, **kwargs)

            def perform() -> Any:
                with _covered():
                    return pass_on(original, call)

            with entering_storage():
                return self.plain(call := Call(signature, args, kwargs), perform)

        async def async_method(*args: Any, **kwargs: Any) -> Any:
            if _within.get():
                return await original(*args, **kwargs)

            async def perform() -> Any:
                with _covered():
                    return await pass_on(original, call)

            with entering_storage():
                return await self.awaited(call := Call(signature, args, kwargs), perform)

        innermost = original
        while hasattr(innermost, "__wrapped__"):
            innermost = innermost.__wrapped__
        return async_method if style_of(innermost) == "coroutine" else method


class Read(_Storage):
    """`key(c)` says what is read, in terms that hold in another run, or gives an `Own`.

    `then(c, found)` gives what the program gets, where a fork's own writes change that. A read
    that also `writes`, such as a pop, never reaches the store in a replay.
    """

    def __init__(
        self,
        target: str | list[str],
        name: str,
        key: Callable[[Call], Any],
        then: Callable[[Call, Any], Any] | None = None,
        *,
        writes: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(target, **options)
        self._name, self._key, self._then, self._writes = name, key, then, writes

    def plain(self, call: Call, perform: Callable[[], Any]) -> Any:
        if isinstance(key := self._key_of(call), Own):
            return key.answer() if outside.replaying() else perform()
        guarded = partial(outside.write, perform) if self._writes else perform
        return self._given(call, outside.read(self._name, key, guarded))

    async def awaited(self, call: Call, perform: Callable[[], Any]) -> Any:
        if isinstance(key := self._key_of(call), Own):
            return key.answer() if outside.replaying() else await perform()
        guarded = partial(outside.awrite, perform) if self._writes else perform
        return self._given(call, await outside.aread(self._name, key, guarded))

    def _key_of(self, call: Call) -> Any:
        with self.reading():
            return self._key(call)
        return None

    def _given(self, call: Call, found: Any) -> Any:
        if self._then is not None:
            with self.reading():
                return self._then(call, found)
        return found


class Write(_Storage):
    """`see(c)` is told of each write. In a replay, what it returns stands for the result, or if
    that is an `Own`, what its `answer` gives.
    """

    def __init__(
        self, target: str | list[str], see: Callable[[Call], Any] | None = None, **options: Any
    ) -> None:
        super().__init__(target, **options)
        self._see = see

    def plain(self, call: Call, perform: Callable[[], Any]) -> Any:
        instead = self._instead(call)
        if isinstance(instead, Own):
            return instead.answer() if outside.replaying() else perform()
        return perform() if instead is THROUGH else outside.write(perform, instead)

    async def awaited(self, call: Call, perform: Callable[[], Any]) -> Any:
        instead = self._instead(call)
        if isinstance(instead, Own):
            return await (instead.answer() if outside.replaying() else perform())
        return await (perform() if instead is THROUGH else outside.awrite(perform, instead))

    def _instead(self, call: Call) -> Any:
        if self._see is not None:
            with self.reading():
                return self._see(call)
        return None


class TapedWrite(Read):
    """A write that a replay skips, and answers with the recorded result if there is one."""

    def plain(self, call: Call, perform: Callable[[], Any]) -> Any:
        return outside.taped_write(self._name, self._key_of(call), perform)

    async def awaited(self, call: Call, perform: Callable[[], Any]) -> Any:
        return await outside.ataped_write(self._name, self._key_of(call), perform)
