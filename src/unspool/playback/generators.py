"""A tool that is a generator: its items are its result, and a replay yields them again."""

from __future__ import annotations

from collections.abc import AsyncIterator, Generator
from functools import wraps
from typing import TYPE_CHECKING, Any

from unspool.playback.boundary import Active
from unspool.recorder.current import current
from unspool.recorder.decorators import Begin
from unspool.recorder.spans import OpenSpan

if TYPE_CHECKING:
    from unspool.playback.answers import Answer


def marking(begin: Begin) -> Begin:
    def marked(args: tuple[Any, ...], kwargs: dict[str, Any]) -> OpenSpan | None:
        if span := begin(args, kwargs):
            span.memo["taped"] = span.memo["unserved"] = True
            span.update(attrs={"taped": True})
        return span

    return marked


def _answer() -> Answer | None:
    span = current()
    mine = span is not None and span.memo.pop("unserved", False)
    return Active.player.tool(span) if Active.player and span and mine else None


def served(function: Any, style: str) -> Any:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        answer = _answer()
        return (yield from answer.items() if answer else function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        if answer := _answer():
            for item in answer.items():
                yield item
            return
        inner = function(*args, **kwargs)
        try:
            async for item in inner:
                yield item
        finally:
            await inner.aclose()

    return wraps(function)(generator if style == "generator" else async_generator)
