"""How a function gives its result: at once, when awaited, item by item, or to a `with`."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, Literal

Style = Literal[
    "function",
    "coroutine",
    "generator",
    "async generator",
    "context manager",
    "async context manager",
]

# Flags of a code object. Importing `inspect` for them would cost more than all of unspool.
_BY_FLAG: dict[int, Style] = {0x20: "generator", 0x80: "coroutine", 0x200: "async generator"}
_FLAGS = sum(_BY_FLAG)
AWAITABLE = 0x100  # A generator under `types.coroutine`.
_OF_MANAGERS: dict[object, Style] = {
    contextmanager(iter).__code__: "context manager",
    asynccontextmanager(aiter).__code__: "async context manager",
}


def style_of(function: Any) -> Style:
    """By its own code. One that returns a context manager is a `function`."""
    while isinstance(function, partial):
        function = function.func
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    return "coroutine" if flags & AWAITABLE else _BY_FLAG.get(flags & _FLAGS, "function")


def style_beneath(function: Any) -> Style:
    """Through plain decorators, for a call that is answered without being made."""
    while (style := style_of(function)) == "function" and hasattr(function, "__wrapped__"):
        if manager := _OF_MANAGERS.get(getattr(function, "__code__", None)):
            return manager
        function = function.__wrapped__
    return style


def yielding(style: Style, items: Callable[[], Any], async_items: Callable[[], Any]) -> Any:
    """A generator or a context manager of this style, made by one of two generator functions."""
    if style == "context manager":
        return contextmanager(items)()
    if style == "async context manager":
        return asynccontextmanager(async_items)()
    return items() if style == "generator" else async_items()


def yielding_all(style: Style, items: Iterable[Any]) -> Any:
    def each() -> Generator[Any, Any, None]:
        for item in items:  # noqa: UP028 - the program may send a value, which a list cannot take
            yield item

    async def each_async() -> AsyncGenerator[Any, Any]:
        for item in items:
            yield item

    return yielding(style, each, each_async)


def giving(style: Style, give: Callable[[], Any]) -> Callable[..., Any]:
    """A function of this style whose result is `give()`. Of a generator, that is its items."""

    async def coroutine() -> Any:
        return give()

    def function(*args: Any, **kwargs: Any) -> Any:
        if style in ("function", "coroutine"):
            return give() if style == "function" else coroutine()
        is_generator = style in ("generator", "async generator")
        return yielding_all(style, (give() or ()) if is_generator else [give()])

    return function
