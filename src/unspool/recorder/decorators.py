"""`@traced`: record each call of a function, coroutine or generator as a span."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator
from functools import partial, wraps
from typing import Any, TypeVar, overload

from unspool.recorder.blocks import checked_kind
from unspool.recorder.current import current, inside
from unspool.recorder.spans import OpenSpan, start
from unspool.recorder.values import LEFT_OUT

F = TypeVar("F", bound=Callable[..., Any])
Begin = Callable[[tuple[Any, ...], dict[str, Any]], OpenSpan | None]

MAX_KEPT_ITEMS = 10_000
# Flags of a code object. Importing `inspect` for them would cost more than all of unspool.
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200


@overload
def traced(function: F, /) -> F: ...
@overload
def traced(
    function: str | None = None, /, *, name: str | None = None, kind: str = "custom"
) -> Callable[[F], F]: ...
def traced(function: Any = None, /, *, name: str | None = None, kind: str = "custom") -> Any:
    """Record each call, with its arguments and result. Use `@traced` or `@traced(kind="step")`."""
    checked_kind(kind)
    if not callable(function):
        return partial(traced, name=name or function, kind=kind)
    label, arguments = name or name_of(function), argument_namer(function)
    return recording(function, lambda args, kwargs: start(kind, label, arguments(args, kwargs)))


def name_of(function: Any) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def style_of(function: Any) -> str:
    """`function`, `coroutine`, `generator` or `async generator`."""
    while isinstance(function, partial):
        function = function.func
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    styles = {_GENERATOR: "generator", _COROUTINE: "coroutine", _ASYNC_GENERATOR: "async generator"}
    return next((style for flag, style in styles.items() if flags & flag), "function")


def argument_namer(function: Any) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    bound = hasattr(function, "__self__")
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = getattr(function, "__code__", None)
    names = code.co_varnames[bound : code.co_argcount] if code else ()
    receiver = names[0] if names and names[0] in ("self", "cls") else None

    def named(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        found = dict(zip(names, args, strict=False), **kwargs)
        if len(args) > len(names):
            found["args"] = list(args[len(names) :])
        if receiver:
            found.pop(receiver, None)
        return found

    return named


def recording(function: Any, begin: Begin) -> Any:
    """A function of the same style that runs inside the span that `begin` starts."""
    return wraps(function)(_WRAPPERS[style_of(function)](function, begin))


def _function(function: Any, begin: Begin) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (span := begin(args, kwargs)) is None:
            return function(*args, **kwargs)
        try:
            with inside(span):
                result = function(*args, **kwargs)
        except BaseException as error:
            span.end(error=error)
            raise
        span.end(result)
        return result

    return wrapper


def _coroutine(function: Any, begin: Begin) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (span := begin(args, kwargs)) is None:
            return await function(*args, **kwargs)
        try:
            with inside(span):
                result = await function(*args, **kwargs)
        except BaseException as error:
            span.end(error=error)
            raise
        span.end(result)
        return result

    return wrapper


class _Steps:
    """Keeps a generator's spans current while it runs, and only then."""

    def __init__(self, span: OpenSpan | None) -> None:
        self._span = self._innermost = span
        self._items: list[Any] = []

    def __enter__(self) -> None:
        self._inside = inside(self._innermost or current())
        self._inside.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._innermost = self._span and current()
        self._inside.__exit__()

    def yielded(self, item: Any) -> Any:
        if self._span is not None and len(self._items) <= MAX_KEPT_ITEMS:
            full = len(self._items) == MAX_KEPT_ITEMS
            self._items.append(LEFT_OUT if full else item)
        return item

    def end(self, error: BaseException | None = None, status: str | None = None) -> None:
        if self._span is not None:
            self._span.end(self._items, error, status)


def _generator(function: Any, begin: Begin) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        steps, resume, value = _Steps(begin(args, kwargs)), inner.send, None
        while True:
            try:
                with steps:
                    item = resume(value)
            except StopIteration as stop:
                steps.end(status="cancelled" if isinstance(value, GeneratorExit) else None)
                return stop.value
            except BaseException as error:
                steps.end(error)
                raise
            try:
                resume, value = inner.send, (yield steps.yielded(item))
            except BaseException as thrown:
                resume, value = inner.throw, thrown

    return wrapper


def _async_generator(function: Any, begin: Begin) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        steps, resume, value = _Steps(begin(args, kwargs)), inner.asend, None
        while True:
            try:
                with steps:
                    item = await resume(value)
            except StopAsyncIteration:
                steps.end(status="cancelled" if isinstance(value, GeneratorExit) else None)
                return
            except BaseException as error:
                steps.end(error)
                raise
            try:
                resume, value = inner.asend, (yield steps.yielded(item))
            except BaseException as thrown:
                resume, value = inner.athrow, thrown

    return wrapper


_WRAPPERS = {
    "function": _function,
    "coroutine": _coroutine,
    "generator": _generator,
    "async generator": _async_generator,
}
