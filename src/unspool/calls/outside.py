"""Where the program meets the outside: taped while recording, served from the tape in a replay."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from unspool.calls.styles import yielding
from unspool.calls.taping import Taping, whole_error
from unspool.model.errors import ReplayMismatchError
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, in_tool
from unspool.settings import REPLAY_VARIABLE
from unspool.values.exceptions import status_of

if TYPE_CHECKING:
    from unspool.model.mismatch import Mismatch
    from unspool.playback.player import Player
    from unspool.playback.tool_answers import Answer

T = TypeVar("T")


class Active:
    player: Player | None = None
    refusal: Mismatch | None = None  # With no player, why no model and no tool may be called.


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


def replaying() -> bool:
    """Whether the outside must be left alone. Inside a tool that runs live, it need not."""
    return Active.player is not None and not Active.player.is_live(current())


def taped(taping: Taping) -> Taping:
    """Begin a call of a tool or a retriever. In a replay, the tape stands in for the function."""
    try:
        check_refusal()
        if Active.player and (answer := Active.player.tool(taping.span)):
            taping.instead = partial(_served, taping, answer)
    except BaseException as error:
        taping.close(None, error)
        raise
    return taping


def _served(taping: Taping, answer: Answer, /, *args: Any, **kwargs: Any) -> Any:
    def result(style: Any) -> Any:
        if style in ("function", "coroutine"):
            return answer.give(taping) if style == "function" else answer.agive(taping)
        return yielding(style, partial(answer.items, taping), partial(answer.async_items, taping))

    async def awaited() -> Any:
        return result(answer.returns)

    if answer.returns and taping.style == "coroutine":
        return awaited()
    return result(answer.returns or taping.style)


class Reading:
    """One read from outside: conversation memory, a checkpointer, the keyboard."""

    def __init__(self, name: str, key: Any, span: OpenSpan | None = None) -> None:
        self.name, self.key = name, key
        self.span = span or current() or process.inherited()

    def served(self) -> Answer | None:
        try:
            return Active.player.read(self.span, self.name, self.key) if Active.player else None
        except Exception as error:
            self.tape(error=error)
            raise

    def result_of_write(self) -> Any:
        """What a write gave in the recording, or None. A replay skips the write itself."""
        assert Active.player is not None
        served = Active.player.result_of_write(self.span, self.name, self.key)
        return served.found() if served else None

    def tape(self, result: Any = None, error: Exception | None = None) -> None:
        if (span := self.span) is not None and not in_tool(span):
            with shielded("recording a read"):
                failed = error is not None and status_of(error) == "failed"
                outcome = (
                    {"error": whole_error(span, error)} if error and failed else {"output": result}
                )
                span.write("read", name=self.name, input=self.key, **outcome)


def read(name: str, key: Any, perform: Callable[[], T]) -> T:
    """For a read that is only a part of some function, so that no `Read` hook can name it."""
    served = (reading := Reading(name, key)).served()
    try:
        result: T = served.found() if served else perform()
    except Exception as error:
        reading.tape(error=error)
        raise
    reading.tape(result)
    return result


async def aread(name: str, key: Any, perform: Callable[[], Awaitable[T]]) -> T:
    served = (reading := Reading(name, key)).served()
    try:
        result: T = served.found() if served else await perform()
    except Exception as error:
        reading.tape(error=error)
        raise
    reading.tape(result)
    return result


def made_up(name: str, ids: Any) -> None:
    """Tape UUIDs that a framework has just made and will read back from its storage. In what a
    replay is served from here on, its own then stand in their place.
    """
    reading = Reading(name, ids)
    if not replaying() or reading.result_of_write():
        reading.tape(True)
