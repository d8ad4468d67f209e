"""Where the program meets the outside: taped while recording, served from the tape in a replay."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from unspool.recorder import process
from unspool.recorder.current import current, inside
from unspool.recorder.exceptions import describe, status_of
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan

if TYPE_CHECKING:
    from unspool.playback.player import Player

T = TypeVar("T")
Control = tuple[type[BaseException], ...]


class Active:
    player: Player | None = None


def replaying() -> bool:
    """Whether the outside must be left alone. Inside a tool that runs live, it need not."""
    return Active.player is not None and not Active.player.is_live(current())


def in_tool(span: OpenSpan | None) -> bool:
    """Whether a replay would serve something at or above this span whole."""
    while span is not None and not span.memo.get("taped"):
        span = span.parent
    return span is not None


def call(
    span: OpenSpan | None, perform: Callable[[], T], *, context: Any = None, control: Control = ()
) -> T:
    """Run or serve a tool or retriever, and end its span with the result.

    `context` is an object that the tool may change. Exceptions in `control` are control flow:
    they are taped, and the span is left for the caller to end.
    """
    if span is None:
        return perform()
    span.memo["taped"] = True
    try:
        if Active.player and (served := Active.player.tool(span)):
            served.wait()
            result: T = served.give(context)
        else:
            with inside(span):
                result = perform()
    except BaseException as error:
        _raised(span, error, context, control)
        raise
    span.end(result, attrs=_taped(context))
    return result


async def acall(
    span: OpenSpan | None,
    perform: Callable[[], Awaitable[T]],
    *,
    context: Any = None,
    control: Control = (),
) -> T:
    if span is None:
        return await perform()
    span.memo["taped"] = True
    try:
        if Active.player and (served := Active.player.tool(span)):
            await served.await_turn()
            result: T = served.give(context)
        else:
            with inside(span):
                result = await perform()
    except BaseException as error:
        _raised(span, error, context, control)
        raise
    span.end(result, attrs=_taped(context))
    return result


def report_failure(span: OpenSpan, kind: str, message: str) -> None:
    """Say that a tool's result tells of a failure. The result is taped and served all the same."""
    span.update(attrs={"reported_error": {"type": kind, "message": message}})


def _taped(context: Any) -> dict[str, Any]:
    return {"taped": True} if context is None else {"taped": True, "context": context}


def _raised(span: OpenSpan, error: BaseException, context: Any, control: Control) -> None:
    if not isinstance(error, control):
        own = isinstance(error, Exception | SystemExit)
        return span.end(error=error, attrs=_taped(context) if own else None)
    with shielded("recording control flow"):
        raised = describe(error) | {"args": list(error.args), "traceback": None}
        span.update(attrs=_taped(context) | {"raised": raised})


def read(name: str, key: Any, perform: Callable[[], T]) -> T:
    """Read from outside: conversation memory, a checkpointer, the keyboard."""
    span = current() or process.inherited()
    try:
        served = Active.player.read(span, name, key) if Active.player else None
        result: T = served.give(None) if served else perform()
    except Exception as error:
        _tape_read(span, name, key, error=error)
        raise
    _tape_read(span, name, key, result)
    return result


async def aread(name: str, key: Any, perform: Callable[[], Awaitable[T]]) -> T:
    span = current() or process.inherited()
    try:
        served = Active.player.read(span, name, key) if Active.player else None
        result: T = served.give(None) if served else await perform()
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
            outcome = {"error": describe(error)} if error and failed else {"output": result}
            span.write("read", name=name, input=key, **outcome)


def write(perform: Callable[[], T], default: Any = None) -> T:
    """Write to the outside, except in a replay. Even a fork leaves the user's database alone."""
    return default if replaying() else perform()


async def awrite(perform: Callable[[], Awaitable[T]], default: Any = None) -> T:
    return default if replaying() else await perform()
