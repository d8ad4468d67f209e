"""`@traced`: record each call of a function, coroutine or generator as a span."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from types import MethodType
from typing import Any, TypeVar, overload

from unspool.calls.generators import FUNCTIONS, Steps
from unspool.recorder.blocks import checked_kind
from unspool.recorder.current import inside
from unspool.recorder.spans import OpenSpan
from unspool.recorder.start import start
from unspool.values.exceptions import drop_our_frames

F = TypeVar("F", bound=Callable[..., Any])
Begin = Callable[[tuple[Any, ...], dict[str, Any]], OpenSpan | None]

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
    label, arguments = name or name_of(function), ArgumentNamer(function)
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


class ArgumentNamer:
    """Gives a call's arguments by name, without the `self` or `cls` of a method."""

    def __init__(self, function: Any) -> None:
        is_bound = hasattr(function, "__self__")
        self._bound = function.__self__ if type(function) is MethodType else None
        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        code = getattr(function, "__code__", None)
        self._names = names = code.co_varnames[is_bound : code.co_argcount] if code else ()
        self._receiver = names[0] if names and names[0] in ("self", "cls") else None

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        found = dict(zip(self._names, args, strict=False), **kwargs)
        if len(args) > len(self._names):
            found["args"] = list(args[len(self._names) :])
        if self._receiver:
            found.pop(self._receiver, None)
        return found

    def owner(self, args: tuple[Any, ...]) -> Any:
        return args[0] if self._receiver and args else self._bound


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
            drop_our_frames(error)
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
            drop_our_frames(error)
            raise
        span.end(result)
        return result

    return wrapper


def _generator(style: str, function: Any, begin: Begin) -> Any:
    def opener(*args: Any, **kwargs: Any) -> tuple[Steps, Any]:
        inner = function(*args, **kwargs)
        return Steps(begin(args, kwargs)), inner

    return FUNCTIONS[style](opener)


_WRAPPERS: dict[str, Callable[[Any, Begin], Any]] = {
    "function": _function,
    "coroutine": _coroutine,
    **{style: partial(_generator, style) for style in FUNCTIONS},
}
