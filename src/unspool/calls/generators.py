"""Run a generator inside a span, and keep its items as they were when it yielded them."""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import partial
from typing import Any

from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.values.encode import LEFT_OUT, MAX_VALUE_SIZE, Detail, Encoded
from unspool.values.exceptions import drop_our_frames

MAX_KEPT_ITEMS = 10_000


class Steps:
    """Keeps a generator's spans current while it runs, and only then."""

    def __init__(self, span: OpenSpan | None) -> None:
        self.span = self._innermost = span
        self.items: list[Any] = []
        self._room = MAX_VALUE_SIZE
        self._keeps = span is not None and not span.private and span.run.settings.content

    def resuming(self, sent: Any) -> None:
        """`sent` is the value or the exception with which the program resumes it."""

    def __enter__(self) -> None:
        self._inside = inside(self._innermost or current())
        self._inside.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._innermost = self.span and current()
        self._inside.__exit__()

    def yielded(self, item: Any) -> None:
        if not self._keeps or self.span is None:
            return
        kept: Any = LEFT_OUT
        if len(self.items) < MAX_KEPT_ITEMS and self._room > 0:
            with shielded("recording a generator's item"):
                detail = Detail.DESCRIBED if self.span.taped else Detail.SHOWN
                kept = Encoded(item, self.span.run.composer.masker, detail, self._room)
                self._room -= kept.size
        self._keeps = kept is not LEFT_OUT and not kept.was_cut
        self.items.append(kept)

    def end(self, returned: Any, error: BaseException | None, status: str | None = None) -> None:
        if self.span is not None:
            self.span.end(self.items, error, status)


# Given the call's arguments, it gives the steps and the generator to drive.
Opener = Callable[..., tuple[Steps, Any]]


def generator_function(opener: Opener) -> Any:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps, inner = opener(*args, **kwargs)
        resume, value = inner.send, None
        while True:
            try:
                steps.resuming(value)
                with steps:
                    item = resume(value)
            except StopIteration as stop:
                steps.end(stop.value, None, _status_after(value))
                return stop.value
            except BaseException as error:
                steps.end(None, error)
                drop_our_frames(error)
                raise
            steps.yielded(item)
            try:
                resume, value = inner.send, (yield item)
            except BaseException as thrown:
                resume, value = inner.throw, thrown

    return generator


def first_step(inner: AsyncGenerator[Any, Any], sent: Any) -> Awaitable[Any]:
    """Start an async generator that its wrapper alone will close.

    An event loop learns of a generator at its first step, and closes those that are left
    unfinished. It would close this one and its wrapper at once, which raises.
    """
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(sent)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def async_generator_function(opener: Opener) -> Any:
    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        steps, inner = opener(*args, **kwargs)
        resume, value = partial(first_step, inner), None
        while True:
            try:
                steps.resuming(value)
                with steps:
                    item = await resume(value)
            except StopAsyncIteration:
                steps.end(None, None, _status_after(value))
                return
            except BaseException as error:
                steps.end(None, error)
                drop_our_frames(error)
                raise
            steps.yielded(item)
            try:
                resume, value = inner.asend, (yield item)
            except BaseException as thrown:
                resume, value = inner.athrow, thrown

    return generator


def _status_after(sent: Any) -> str | None:
    return "cancelled" if isinstance(sent, GeneratorExit) else None


FUNCTIONS = {"generator": generator_function, "async generator": async_generator_function}
