"""Stay with a call until its work is done, whether it returns, awaits, yields or is entered."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import _AsyncGeneratorContextManager, _GeneratorContextManager
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Protocol, Self

from unspool.calls.arguments import Call, Signature, pass_on
from unspool.calls.generators import first_step
from unspool.calls.traced import style_of
from unspool.values.exceptions import drop_our_frames


class Visit(Protocol):
    """It is entered whenever the framework's code runs. None of its methods raises."""

    def __enter__(self) -> None: ...

    def __exit__(self, *exception: object) -> None: ...

    def yielded(self, item: Any) -> None: ...

    def close(self, result: Any, error: BaseException | None) -> None:
        """The result of a generator is its last item, and that of a `with` what it gave."""


def visiting(original: Any, signature: Signature, begin: Callable[[Call], Visit | None]) -> Any:
    """A function of the same style as `original`. Where `begin` gives None, it only passes on."""

    def function(*args: Any, **kwargs: Any) -> Any:
        visit = begin(call := Call(signature, args, kwargs))
        try:
            if visit is None:
                return pass_on(original, call)
            result = _attempt(visit, original, call)
        except Exception as error:
            drop_our_frames(error)
            raise
        if follow := _LATER.get(type(result)):
            return follow(lambda: (visit, result))
        visit.close(result, None)
        return result

    def opener(*args: Any, **kwargs: Any) -> tuple[Visit, Any]:
        visit = begin(call := Call(signature, args, kwargs)) or _NOBODY
        return visit, _attempt(visit, original, call)

    style = style_of(original)
    return function if style == "function" else _STYLES[style](opener)


def _attempt(visit: Visit, original: Any, call: Call) -> Any:
    try:
        with visit:
            return pass_on(original, call)
    except BaseException as error:
        visit.close(None, error)
        raise


class _Nobody:
    def _nothing(self, *arguments: object) -> None:
        return None

    __enter__ = __exit__ = yielded = close = _nothing


_NOBODY = _Nobody()
# Given the call's arguments, it gives the visit and the coroutine or generator to drive.
Opener = Callable[..., tuple[Visit, Any]]


def _coroutine(opener: Opener) -> Any:
    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        visit, awaitable = opener(*args, **kwargs)
        try:
            with visit:
                result = await awaitable
        except BaseException as error:
            visit.close(None, error)
            drop_our_frames(error)
            raise
        visit.close(result, None)
        return result

    return coroutine


def _generator(opener: Opener) -> Any:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        visit, inner = opener(*args, **kwargs)
        resume, value, item = inner.send, None, None
        while True:
            try:
                with visit:
                    item = resume(value)
            except StopIteration as stop:
                visit.close(item, value if isinstance(value, GeneratorExit) else None)
                return stop.value
            except BaseException as error:
                visit.close(item, error)
                drop_our_frames(error)
                raise
            visit.yielded(item)
            if isinstance(value, GeneratorExit):  # It yields in a `finally`, and will never end.
                visit.close(item, value)
            try:
                resume, value = inner.send, (yield item)
            except BaseException as thrown:
                resume, value = inner.throw, thrown

    return generator


def _async_generator(opener: Opener) -> Any:
    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        visit, inner = opener(*args, **kwargs)
        resume, value, item = partial(first_step, inner), None, None
        while True:
            try:
                with visit:
                    item = await resume(value)
            except StopAsyncIteration:
                visit.close(item, value if isinstance(value, GeneratorExit) else None)
                return
            except BaseException as error:
                visit.close(item, error)
                drop_our_frames(error)
                raise
            visit.yielded(item)
            try:
                resume, value = inner.asend, (yield item)
            except BaseException as thrown:
                resume, value = inner.athrow, thrown

    return generator


class _Block:
    """The body of the `with` is the program's, so the visit is not entered for it."""

    def __init__(self, opener: Opener) -> None:
        self._visit, self._manager = opener()
        self._value: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._manager, name)

    def __enter__(self) -> Any:
        with _Closing(self, last=False), self._visit:
            self._value = self._manager.__enter__()
        return self._value

    async def __aenter__(self) -> Any:
        with _Closing(self, last=False), self._visit:
            self._value = await self._manager.__aenter__()
        return self._value

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> Any:
        with _Closing(self, last=True) as closing, self._visit:
            suppressed = self._manager.__exit__(kind, error, trace)
            closing.error = None if suppressed else error
        return suppressed

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> Any:
        with _Closing(self, last=True) as closing, self._visit:
            suppressed = await self._manager.__aexit__(kind, error, trace)
            closing.error = None if suppressed else error
        return suppressed


class _Closing:
    error: BaseException | None = None

    def __init__(self, block: _Block, *, last: bool) -> None:
        self._block, self._last = block, last

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, raised: BaseException | None, trace: object) -> None:
        if raised is not None or self._last:
            self._block._visit.close(self._block._value, raised or self.error)


_STYLES = {"coroutine": _coroutine, "generator": _generator, "async generator": _async_generator}
# What a plain function may return before its work is done, as under a decorator.
_LATER: dict[type, Callable[[Opener], Any]] = {
    CoroutineType: lambda opener: _coroutine(opener)(),
    GeneratorType: lambda opener: _generator(opener)(),
    AsyncGeneratorType: lambda opener: _async_generator(opener)(),
    _GeneratorContextManager: _Block,
    _AsyncGeneratorContextManager: _Block,
    _Block: _Block,
}
