"""The one wrapper: stay with a call until its work is done, whether it returns, awaits or yields.

Decorators and hooks differ only in the `Visit` that they begin for a call.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import _AsyncGeneratorContextManager, _GeneratorContextManager
from functools import partial, wraps
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any
from weakref import finalize

from unspool.calls.styles import AWAITABLE, Style, style_of
from unspool.recorder.current import current_span
from unspool.recorder.spans import OpenSpan
from unspool.values.exceptions import drop_our_frames


class Visit:
    """One call. It is entered whenever the called code runs, which makes its span current."""

    # Called in the function's place, as when a replay serves it.
    instead: Callable[..., Any] | None = None

    def __init__(self, span: OpenSpan | None = None) -> None:
        self.span = self._innermost = span

    def __enter__(self) -> None:
        if self._innermost is not None:
            self._token = current_span.set(self._innermost)

    def __exit__(self, *exception: object) -> None:
        if self._innermost is not None:
            # A generator may yield from inside a span of its own.
            self._innermost = current_span.get(None) or self._innermost
            try:  # noqa: SIM105 - every call passes here
                current_span.reset(self._token)
            except ValueError:  # It was closed from another task.
                pass

    def follows(self, style: Style, in_use: bool) -> bool:
        """The call has returned before its work is done, as it does under a decorator.

        A generator that is `in_use` has been started, or is held elsewhere too.
        """
        return not in_use

    def resuming(self, sent: Any) -> None:
        """The program sends this value into the generator, or throws this exception."""

    def yielded(self, item: Any) -> None:
        """A context manager yields once: what its `with` gets."""

    def exhausted(self, last: Any, returned: Any) -> None:
        self.close(last, None)

    def returned(self, result: Any) -> Any:
        """Gives what the program gets."""
        self.close(result, None)
        return result

    def close(self, result: Any, error: BaseException | None) -> None:
        """The result of a generator is its last item."""


# It may change the arguments in place. Where it gives None, the call is only passed on.
Begin = Callable[[list[Any], dict[str, Any], Style], Visit | None]


def wrap(original: Any, begin: Begin) -> Any:
    """A function of the same style as `original`."""
    return _WRAPPERS[style_of(original)](original, begin)


def decorated(function: Any, begin: Begin) -> Any:
    """For a decorator: the wrapper looks like the function, and a cache keeps its methods."""
    wrapper = wraps(function)(wrap(function, begin))
    for name in ("cache_info", "cache_clear"):
        if hasattr(type(function), name):
            setattr(wrapper, name, getattr(function, name))
    return wrapper


def _function(original: Any, begin: Begin) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        visit, passed = None, [*args]
        try:
            if (visit := begin(passed, kwargs, "function")) is None:
                return original(*passed, **kwargs)
            with visit:
                result = (visit.instead or original)(*passed, **kwargs)
        except BaseException as error:
            _failed(visit, None, error)
            raise
        return _follow(visit, result) if type(result) in _UNFINISHED else visit.returned(result)

    return function


def _coroutine(original: Any, begin: Begin) -> Any:
    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        visit, passed = None, [*args]
        try:
            if (visit := begin(passed, kwargs, "coroutine")) is None:
                return await original(*passed, **kwargs)
            with visit:
                result = await (visit.instead or original)(*passed, **kwargs)
        except BaseException as error:
            _failed(visit, None, error)
            raise
        return _follow(visit, result) if type(result) in _UNFINISHED else visit.returned(result)

    return coroutine


def _generator(original: Any, begin: Begin) -> Any:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        visit, inner = _open(original, begin, [*args], kwargs, "generator")
        resume, sent, item = inner.send, None, None
        while True:
            try:
                with visit:
                    item = resume(sent)
            except StopIteration as stop:
                _stopped(visit, item, sent, stop.value)
                return stop.value
            except BaseException as error:
                _failed(visit, item, error)
                raise
            visit.yielded(item)
            if isinstance(sent, GeneratorExit):  # It yields in a `finally`, and will never end.
                visit.close(item, sent)
            try:
                resume, sent = inner.send, (yield item)
            except BaseException as thrown:
                resume, sent = inner.throw, thrown
            visit.resuming(sent)

    return generator


def _async_generator(original: Any, begin: Begin) -> Any:
    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        visit, inner = _open(original, begin, [*args], kwargs, "async generator")
        resume, sent, item = partial(_first_step, inner), None, None
        while True:
            try:
                with visit:
                    item = await resume(sent)
            except StopAsyncIteration:
                _stopped(visit, item, sent, None)
                return
            except BaseException as error:
                _failed(visit, item, error)
                raise
            visit.yielded(item)
            if isinstance(sent, GeneratorExit):
                visit.close(item, sent)
            try:
                resume, sent = inner.asend, (yield item)
            except BaseException as thrown:
                resume, sent = inner.athrow, thrown
            visit.resuming(sent)

    return generator


def _open(
    original: Any, begin: Begin, args: list[Any], kwargs: dict[str, Any], style: Style
) -> tuple[Visit, Any]:
    visit = None
    try:
        visit = begin(args, kwargs, style) or Visit()
        return visit, (visit.instead or original)(*args, **kwargs)
    except BaseException as error:
        _failed(visit, None, error)
        raise


def _first_step(inner: AsyncGenerator[Any, Any], sent: Any) -> Awaitable[Any]:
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


def _stopped(visit: Visit, last: Any, sent: Any, returned: Any) -> None:
    if isinstance(sent, GeneratorExit):
        visit.close(last, sent)
    else:
        visit.exhausted(last, returned)


def _failed(visit: Visit | None, last: Any, error: BaseException) -> None:
    if visit is not None:
        visit.close(last, error)
    drop_our_frames(error)


def _follow(visit: Visit, result: Any) -> Any:
    """The call has given work that is still to be done, and the visit goes on with that."""
    style = _style_of_work(result)
    is_manager = style in ("context manager", "async context manager")
    if is_manager:
        # `contextlib` runs a generator, and forgets its arguments once it has been entered.
        is_followed = type(result.gen) in _UNFINISHED and hasattr(result, "args")
        is_followed = is_followed and visit.follows(style, in_use=False)
    else:
        is_held = style != "coroutine" and sys.getrefcount(result) > _OUR_REFERENCES
        is_followed = visit.follows(style, is_held or getattr(result, "gi_suspended", False))
    if not is_followed:
        return visit.returned(result)
    work = result.gen if is_manager else result

    def begin(*_: object) -> Visit:
        never_started.detach()
        return visit

    visit.instead = None
    follower = _WRAPPERS[_style_of_work(work)](lambda: work, begin)()
    follower.__name__, follower.__qualname__ = work.__name__, work.__qualname__
    never_started = finalize(follower, _abandon, visit, work)
    if is_manager:
        result.gen = follower
    return result if is_manager else follower


def _style_of_work(work: Any) -> Style:
    is_awaitable = type(work) is GeneratorType and work.gi_code.co_flags & AWAITABLE
    return "coroutine" if is_awaitable else _UNFINISHED[type(work)]


def _abandon(visit: Visit, work: Any) -> None:
    if type(work) is CoroutineType:  # If it was never awaited, its follower has said so.
        work.close()
    visit.close(None, GeneratorExit())


_OUR_REFERENCES = 3  # The wrapper's, that of `_follow`, and that of `getrefcount` itself.
_WRAPPERS: dict[Style, Callable[[Any, Begin], Any]] = {
    "function": _function,
    "coroutine": _coroutine,
    "generator": _generator,
    "async generator": _async_generator,
}
_UNFINISHED: dict[type, Style] = {
    CoroutineType: "coroutine",
    GeneratorType: "generator",
    AsyncGeneratorType: "async generator",
    _GeneratorContextManager: "context manager",
    _AsyncGeneratorContextManager: "async context manager",
}
