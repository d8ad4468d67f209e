"""Which span the running code is in."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar, Token
from typing import Any

from unspool.recorder.spans import OpenSpan

_UNSET: Any = object()
current_span: ContextVar[OpenSpan | None] = ContextVar("unspool_span")
_locators: list[Callable[[], OpenSpan | None]] = []


class Fallback:
    """Where code is whose context names no span."""

    # The whole program's run, or the span of the parent process that started this one.
    process: OpenSpan | None = None
    # The span that started this thread.
    thread: Callable[[], OpenSpan | None] | None = None


def current() -> OpenSpan | None:
    """The nearest span that has not ended. Outside all spans of a run, its root (kind `run`)."""
    span = current_span.get(_UNSET)
    if span is _UNSET:
        span = Fallback.thread() if Fallback.thread else None
    while span is not None and span.ended:
        span = span.parent
    for locate in _locators:
        other = locate()
        if other is not None and not other.ended and (span is None or other.order > span.order):
            span = other
    return span or Fallback.process


def activate(span: OpenSpan | None) -> None:
    """Make it current from here on. Nothing undoes this: `current` skips it once it has ended."""
    current_span.set(span)


def add_locator(locate: Callable[[], OpenSpan | None]) -> None:
    """Add a framework's own idea of the current span. The most recently started one wins."""
    if locate not in _locators:
        _locators.append(locate)


class inside:
    """Make a span current for a block."""

    __slots__ = ("_span", "_token")
    _token: Token[OpenSpan | None]

    def __init__(self, span: OpenSpan | None) -> None:
        self._span = span

    def __enter__(self) -> None:
        self._token = current_span.set(self._span)

    def __exit__(self, *exception: object) -> None:
        try:  # noqa: SIM105 - this is the hottest path
            current_span.reset(self._token)
        except ValueError:  # A generator was closed from another task.
            pass
