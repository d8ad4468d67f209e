"""Hooks for a program's storage, such as chat memory: reads are taped, and a replay skips writes.

Storage classes call their own methods, so only the outermost call counts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from itertools import count
from typing import Any, NamedTuple

from unspool.calls import outside
from unspool.calls.arguments import Call, Signature, arguments
from unspool.calls.outside import Reading, replaying
from unspool.calls.styles import Style, giving, style_beneath, yielding_all
from unspool.calls.wrap import Visit, wrap
from unspool.hooks.hook import Hook
from unspool.model.errors import ReplayMismatchError
from unspool.recorder.current import current
from unspool.recorder.spans import OpenSpan

# What a hook says of a call that reaches the store in a replay too, and so is not taped.
THROUGH: Any = object()
# A read that yields is taped as this key with its style, and then as one read for each item.
_YIELDS = "the read yields as a"

_within: ContextVar[bool] = ContextVar("unspool_storage", default=False)


class Own(NamedTuple):
    """A `Read` of what the run itself wrote is not taped: a replay gets it from `answer`."""

    answer: Callable[[], Any]


def within_storage() -> bool:
    return _within.get()


class entering_storage:
    """The storage hooks leave the calls in this block alone."""

    def __enter__(self) -> None:
        self._token = _within.set(True)

    def __exit__(self, *exception: object) -> None:
        try:  # noqa: SIM105 - a graph passes here at every step
            _within.reset(self._token)
        except ValueError:  # It was closed from another task.
            pass


def fork_memory(name: str) -> dict[Any, Any] | None:
    """Where a fork keeps what it would have written, so that it reads that back."""
    player = outside.Active.player
    keeps = player is not None and player.plan.own_memory and replaying()
    return player.memory.setdefault(name, {}) if player and keeps else None


class _InStorage(Visit):
    """A replay repeats neither the connections nor the embedding calls that storage makes.

    The mark is on an unwritten twin of the current span, since that follows the work into threads.
    """

    def __init__(self, instead: Callable[..., Any] | None = None) -> None:
        twin = None
        if (here := current()) is not None:
            twin = OpenSpan(here.run, here.id, "custom", here.name, here, here.private)
            twin.taped = twin.in_storage = True
        super().__init__(twin)
        self.instead, self._storage = instead, entering_storage()

    def __enter__(self) -> None:
        self._storage.__enter__()
        super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        self._storage.__exit__()


class _Storage(Hook):
    required = True

    def visit(self, call: Call, style: Style) -> Visit:
        """`style` is that of the result which a replay has to give."""
        raise NotImplementedError

    def wrapper(self, original: Any, signature: Signature) -> Any:
        style = style_beneath(original)

        def begin(args: list[Any], kwargs: dict[str, Any], own: Style) -> Visit | None:
            if _within.get():
                return None
            with entering_storage():
                visit = self.visit(Call(signature, args, kwargs), style)
            if own in ("generator", "async generator"):
                visit.follows(own, in_use=False)
            return visit

        return wrap(original, begin)

    def ask(self, function: Callable[..., Any] | None, *given: Any, default: Any = None) -> Any:
        """Call one of the integration's functions."""
        try:
            if function is not None:
                return function(*given)
        except Exception as error:
            self.could_not_read(error)
        return default


def _plain_arguments(c: Call) -> dict[str, Any]:
    """Those that say what is asked for. Objects, such as a token to cancel with, do not."""
    given = arguments(c).items()
    return {name: value for name, value in given if isinstance(value, str | int | float)}


class Read(_Storage):
    """`key(c)` says what is read, in terms that hold in another run, or gives an `Own` or
    `THROUGH`.

    `then(c, found)` gives what the program gets, where a fork's own writes change that. A read
    that also `writes`, such as a pop, never reaches the store in a replay.
    """

    def __init__(
        self,
        target: str | list[str],
        name: str,
        key: Callable[[Call], Any] = _plain_arguments,
        then: Callable[[Call, Any], Any] | None = None,
        *,
        writes: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(target, **options)
        self._name, self._key, self._then, self._writes = name, key, then, writes

    def visit(self, call: Call, style: Style) -> Visit:
        key = self.ask(self._key, call)
        if isinstance(key, Own):
            return _InStorage(giving(style, key.answer) if replaying() else None)
        reading = None if key is THROUGH else Reading(self._name, key)
        visit = _Found(reading, lambda found: self.ask(self._then, call, found, default=found))
        if reading and (served := reading.served()):
            awaited: Style = "coroutine" if style == "coroutine" else "function"
            visit.instead = giving(awaited, lambda: _served(reading, served.found()))
        elif self._writes and replaying():
            visit.instead = giving(style, lambda: None)
        return visit


class _Found(_InStorage):
    """Tapes what a read finds. Each item of a generator is a list of one, and its end is empty."""

    _items: int | None = None

    def __init__(self, reading: Reading | None, then: Callable[[Any], Any]) -> None:
        super().__init__()
        self._reading, self._then = reading, then

    def follows(self, style: Style, in_use: bool) -> bool:
        if style != "coroutine" and not in_use:
            self._tape({_YIELDS: style})
            self._items = 0
        return not in_use

    def yielded(self, item: Any) -> None:
        self._tape([item])

    def exhausted(self, last: Any, returned: Any) -> None:
        self._tape([])

    def returned(self, result: Any) -> Any:
        self._tape(result)
        with entering_storage():
            return self._then(result)

    def close(self, result: Any, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self._tape(error=error)

    def _tape(self, result: Any = None, error: Exception | None = None) -> None:
        if (reading := self._reading) is None:
            return
        if self._items is not None:
            reading, self._items = _of_item(reading, self._items), self._items + 1
        with entering_storage():
            reading.tape(result, error)


def _of_item(reading: Reading, number: int) -> Reading:
    return Reading(reading.name, {"asked": reading.key, "item": number}, reading.span)


def _served(reading: Reading, found: Any) -> Any:
    def items() -> Iterator[Any]:
        for number in count():
            if (served := _of_item(reading, number).served()) is None:
                raise ReplayMismatchError(
                    f"the recording read only {number} items of {reading.name}"
                )
            if not (item := served.found()):
                return
            yield item[0]

    is_stream = type(found) is dict and _YIELDS in found
    return yielding_all(found[_YIELDS], items()) if is_stream else found


class Write(_Storage):
    """`see(c)` is told of each write. In a replay, what it returns stands for the result, or if
    that is an `Own`, what its `answer` gives.
    """

    def __init__(
        self, target: str | list[str], see: Callable[[Call], Any] | None = None, **options: Any
    ) -> None:
        super().__init__(target, **options)
        self._see = see

    def visit(self, call: Call, style: Style) -> Visit:
        instead = self.ask(self._see, call)
        if instead is THROUGH or not replaying():
            return _InStorage()
        if isinstance(instead, Own):
            return _InStorage(lambda *args, **kwargs: instead.answer())
        return _InStorage(giving(style, lambda: instead))


class TapedWrite(Read):
    """A write that a replay skips, and answers with the recorded result if there is one."""

    def visit(self, call: Call, style: Style) -> Visit:
        reading = Reading(self._name, self.ask(self._key, call))
        return _Written(reading, giving(style, reading.result_of_write) if replaying() else None)


class _Written(_InStorage):
    def __init__(self, reading: Reading, instead: Callable[..., Any] | None) -> None:
        super().__init__(instead)
        self._reading = reading

    def returned(self, result: Any) -> Any:
        if result is not None:
            with entering_storage():
                self._reading.tape(result)
        return result
