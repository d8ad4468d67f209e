"""Where the program meets the outside: taped while recording, served from the tape in a replay."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import finalize

from unspool.calls.generators import FUNCTIONS, Steps
from unspool.calls.taping import TapedSteps, Taping, whole_error
from unspool.model.errors import ReplayMismatchError
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, in_tool
from unspool.settings import REPLAY_VARIABLE
from unspool.values.exceptions import drop_our_frames, status_of

if TYPE_CHECKING:
    from unspool.playback.player import Player
    from unspool.playback.tool_answers import Answer

T = TypeVar("T")
_WORK_TO_COME: dict[type, str] = {
    CoroutineType: "coroutine",
    GeneratorType: "generator",
    AsyncGeneratorType: "async generator",
}


class Active:
    player: Player | None = None
    refusal: str | None = None  # With no player, why no model and no tool may be called.


def start_replay() -> None:
    """Join the replay that this process is part of. A recording never loads `playback`."""
    if Active.player is not None or not (plan := os.environ.get(REPLAY_VARIABLE)):
        return
    try:
        import_module("unspool.playback.joining").start(plan)
    except Exception as error:  # Python would report this, and then run the program live.
        sys.stderr.write(f"unspool: error: the replay cannot start: {error}\n")
        os._exit(2)


def check_refusal() -> None:
    if Active.refusal:
        raise ReplayMismatchError(Active.refusal)


def _served(span: OpenSpan) -> Answer | None:
    check_refusal()
    return Active.player.tool(span) if Active.player else None


def replaying() -> bool:
    """Whether the outside must be left alone. Inside a tool that runs live, it need not."""
    return Active.player is not None and not Active.player.is_live(current())


def call(span: OpenSpan | None, perform: Callable[[], T], **options: Any) -> T:
    """Run or serve a tool or retriever, and end its span with the result. See `Taping`."""
    if span is None:
        return perform()
    taping = Taping(span, **options)
    try:
        served = _served(span)
        if served is None:
            with inside(span):
                result = perform()
        elif not served.returns:
            result = served.give(taping)
    except BaseException as error:
        taping.end(None, error)
        raise
    if served is not None and served.returns:
        return _served_later(taping, served)  # type: ignore[no-any-return]
    return _ended(taping, result)


async def acall(span: OpenSpan | None, perform: Callable[[], Awaitable[T]], **options: Any) -> T:
    if span is None:
        return await perform()
    taping = Taping(span, **options)
    try:
        served = _served(span)
        if served is None:
            with inside(span):
                result = await perform()
        elif not served.returns:
            result = await served.agive(taping)
    except BaseException as error:
        taping.end(None, error)
        raise
    if served is not None and served.returns:
        return _served_later(taping, served)  # type: ignore[no-any-return]
    return _ended(taping, result)


def iterate(
    span: OpenSpan | None, make: Callable[[], Any], style: str, **options: Any
) -> tuple[Steps, Any]:
    """Likewise for a kind of generator. It gives what `generators.FUNCTIONS[style]` drives."""
    if span is None:
        return Steps(None), make()
    taping = Taping(span, **options)
    try:
        served = _served(span)
        return TapedSteps(taping), _items(taping, served, style) if served else make()
    except BaseException as error:
        taping.end(None, error)
        raise


def _items(taping: Taping, served: Answer, style: str) -> Any:
    return served.items(taping) if style == "generator" else served.async_items(taping)


def _ended(taping: Taping, result: T) -> T:
    if style := _WORK_TO_COME.get(type(result)):
        return _later(taping, style, lambda: result)  # type: ignore[no-any-return]
    taping.end(result)
    return result


def _served_later(taping: Taping, served: Answer) -> Any:
    if (style := str(served.returns)) == "coroutine":
        return _later(taping, style, partial(served.agive, taping))
    return _later(taping, style, partial(_items, taping, served, style))


def _later(taping: Taping, style: str, work: Callable[[], Any]) -> Any:
    """The function has returned before its work is done, as it does under a decorator."""

    async def coroutine() -> Any:
        never_started.detach()
        try:
            with inside(taping.span):
                result = await work()
        except BaseException as error:
            taping.end(None, error)
            drop_our_frames(error)
            raise
        taping.end(result)
        return result

    def opener() -> tuple[Steps, Any]:
        never_started.detach()
        return TapedSteps(taping), work()

    taping.span.update(attrs={Attr.RETURNS: style})
    follower = coroutine() if style == "coroutine" else FUNCTIONS[style](opener)()
    never_started = finalize(follower, taping.end, None, GeneratorExit())
    return follower


def report_failure(span: OpenSpan, kind: str, message: str) -> None:
    """Say that a tool's result tells of a failure. The result is taped and served all the same."""
    span.update(attrs={Attr.REPORTED_ERROR: {"type": kind, "message": message}})


def read(name: str, key: Any, perform: Callable[[], T]) -> T:
    """Read from outside: conversation memory, a checkpointer, the keyboard."""
    span = current() or process.inherited()
    try:
        served = Active.player.read(span, name, key) if Active.player else None
        result: T = served.found() if served else perform()
    except Exception as error:
        _tape_read(span, name, key, error=error)
        raise
    _tape_read(span, name, key, result)
    return result


async def aread(name: str, key: Any, perform: Callable[[], Awaitable[T]]) -> T:
    span = current() or process.inherited()
    try:
        served = Active.player.read(span, name, key) if Active.player else None
        result: T = served.found() if served else await perform()
    except Exception as error:
        _tape_read(span, name, key, error=error)
        raise
    _tape_read(span, name, key, result)
    return result


def _tape_read(
    span: OpenSpan | None, name: str, key: Any, result: Any = None, error: Exception | None = None
) -> None:
    if span is not None and not in_tool(span):
        with shielded("recording a read"):
            failed = error is not None and status_of(error) == "failed"
            outcome = (
                {"error": whole_error(span, error)} if error and failed else {"output": result}
            )
            span.write("read", name=name, input=key, **outcome)


def write(perform: Callable[[], T], default: Any = None) -> T:
    """Write to the outside, except in a replay. Even a fork leaves the user's database alone."""
    return default if replaying() else perform()


def taped_write(name: str, key: Any, perform: Callable[[], Any]) -> Any:
    """A `write` whose result the program may use. A replay gets the recorded one, or None."""
    result = _recorded_result(name, key) if replaying() else perform()
    return _tape_result(name, key, result)


async def ataped_write(name: str, key: Any, perform: Callable[[], Awaitable[Any]]) -> Any:
    result = _recorded_result(name, key) if replaying() else await perform()
    return _tape_result(name, key, result)


def made_up(name: str, ids: Any) -> None:
    """Tape UUIDs that a framework has just made and will read back from its storage. In what a
    replay is served from here on, its own then stand in their place.
    """
    taped_write(name, ids, lambda: True)


def _recorded_result(name: str, key: Any) -> Any:
    assert Active.player is not None
    served = Active.player.result_of_write(current() or process.inherited(), name, key)
    return served.found() if served else None


def _tape_result(name: str, key: Any, result: Any) -> Any:
    if result is not None:
        _tape_read(current() or process.inherited(), name, key, result)
    return result


async def awrite(perform: Callable[[], Awaitable[T]], default: Any = None) -> T:
    return default if replaying() else await perform()
