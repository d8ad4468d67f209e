"""`@traced`: record each call of a function, coroutine or generator as a span."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

from unspool.calls.arguments import ArgumentNamer
from unspool.calls.kept_items import KeptItems
from unspool.calls.styles import Style
from unspool.calls.wrap import Visit, decorated
from unspool.recorder.blocks import checked_kind
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start

F = TypeVar("F", bound=Callable[..., Any])


@overload
def traced(function: F, /) -> F: ...
@overload
def traced(
    function: str | None = None, /, *, name: str | None = None, kind: str = "custom"
) -> Callable[[F], F]: ...
def traced(function: Any = None, /, *, name: str | None = None, kind: str = "custom") -> Any:
    """Record each call, with its arguments and result. Use `@traced` or `@traced(kind="step")`."""
    checked_kind(kind)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(traced(name=name, kind=kind)(function.__func__))
    if not callable(function):
        return partial(traced, name=name or function, kind=kind)
    label, arguments = name or name_of(function), ArgumentNamer(function)

    def begin(args: list[Any], kwargs: dict[str, Any], style: Style) -> Visit | None:
        span = start(kind, label, arguments(args, kwargs))
        return Traced(span, style) if span else None

    return decorated(function, begin)


def name_of(function: Any) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


class Traced(Visit):
    """It ends its span with the result, or with all of a generator's items."""

    span: OpenSpan
    _kept: KeptItems | None = None

    def __init__(self, span: OpenSpan, style: Style) -> None:
        self.span = self._innermost = span
        if style != "function":
            self.follows(style, in_use=False)

    def follows(self, style: Style, in_use: bool) -> bool:
        if style in ("generator", "async generator") and not in_use:
            self._kept = KeptItems(self.span)
        return not in_use

    def yielded(self, item: Any) -> None:
        if self._kept:
            self._kept.add(item)

    def close(self, result: Any, error: BaseException | None) -> None:
        output = result if error is None else UNSET
        self.span.end(self._kept.items if self._kept else output, error)
