"""What the hook on each HTTP library does alike: send or serve a request, and watch its body."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

from unspool.calls.http.exchanges import Exchange

T = TypeVar("T")


def send(exchange: Exchange, live: Callable[[], T], served: Callable[[Any], T]) -> T:
    """The library's response: from `live()`, or in a replay from `served(answer)`."""
    try:
        if answer := exchange.answer():
            answer.wait()
            answer.raise_if_unanswered()
            return served(answer)
        with exchange.sending():
            exchange.request.claim()
            return live()
    except BaseException as error:
        exchange.close(error)
        raise


async def asend(
    exchange: Exchange, live: Callable[[], Awaitable[T]], served: Callable[[Any], T]
) -> T:
    try:
        if answer := exchange.answer():
            await answer.await_turn()
            answer.raise_if_unanswered()
            return served(answer)
        with exchange.sending():
            exchange.request.claim()
            return await live()
    except BaseException as error:
        exchange.close(error)
        raise


def served_pieces(answer: Any) -> Iterator[bytes]:
    yield from answer.pieces()
    answer.finish()


async def aserved_pieces(answer: Any) -> AsyncIterator[bytes]:
    for piece in answer.pieces():
        yield piece
    await answer.afinish()


def tapped(pieces: Iterable[bytes], exchange: Exchange) -> Iterator[bytes]:
    """Hands each piece on as it comes, and never reads ahead."""
    try:
        for piece in pieces:
            exchange.feed(piece)
            yield piece
    except BaseException as error:
        exchange.close(error)
        raise
    exchange.close(exhausted=True)


async def atapped(pieces: AsyncIterable[bytes], exchange: Exchange) -> AsyncIterator[bytes]:
    try:
        async for piece in pieces:
            exchange.feed(piece)
            yield piece
    except BaseException as error:
        exchange.close(error)
        raise
    exchange.close(exhausted=True)
