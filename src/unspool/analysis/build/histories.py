"""Parse each message of a conversation once, although every request repeats those before it."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any, NamedTuple

from unspool.model.messages import Message, Prompt
from unspool.model.sequences import shared_start
from unspool.providers.common import CONVERSATION
from unspool.providers.wire import Wire

_SHORT = 16
_REMEMBERED = 16


class _Parsed(NamedTuple):
    """A history from the model's first turn on. At each of its `turns`, so many `items` and so
    many `messages` have gone before.
    """

    api: str
    items: list[Any]
    messages: list[Message]
    turns: list[tuple[int, int]]


class Histories:
    """Prompts of one run share their `Message` objects, so nobody may change those.

    A wire may join neighbours, or name a result after its call. So a history is only ever cut
    where a turn of the model begins.
    """

    def __init__(self) -> None:
        self._recent: list[_Parsed] = []

    def prompt(self, wire: Wire, body: Any, path: str) -> Prompt:
        fields = body if isinstance(body, dict) else {}
        field = next((name for name in CONVERSATION if type(fields.get(name)) is list), None)
        if field is None or len(whole := fields[field]) < _SHORT:
            return wire.read_request(body, path)

        def read(part: list[Any]) -> list[Message]:
            return wire.read_request({field: part}, path).messages

        def turns_after(start: int) -> Any:
            before = read(whole[start : start + 1])
            for at in range(start + 1, len(whole)):
                now = read(whole[at : at + 1])
                if before and now and now[0].role == "assistant" != before[-1].role:
                    yield at
                before = now

        if (first := next(turns_after(0), None)) is None:
            return wire.read_request(body, path)
        # What comes before is always read anew, since a system prompt may change on every turn.
        prompt = wire.read_request(fields | {field: whole[:first]}, path)
        items = whole[first:]
        known, shared = self._nearest(wire.name, items)
        turns = known.turns[: max(1, bisect_left(known.turns, (shared, 0)))]
        start, count = turns[-1]
        messages = known.messages[:count]
        for at in turns_after(first + start):
            messages += read(items[start : at - first])
            turns.append((start := at - first, len(messages)))
        if shared < len(items):
            is_grown = turns[: len(known.turns)] == known.turns and shared > known.turns[-1][0]
            others = [each for each in self._recent if not (is_grown and each is known)]
            self._recent = [_Parsed(wire.name, items, messages, turns), *others[: _REMEMBERED - 1]]
        prompt.messages = [*prompt.messages, *messages, *read(items[start:])]
        return prompt

    def _nearest(self, api: str, items: list[Any]) -> tuple[_Parsed, int]:
        fits = ((each, shared_start(each.items, items)) for each in self._recent if each.api == api)
        return max(fits, key=lambda fit: fit[1], default=(_Parsed(api, [], [], [(0, 0)]), 0))
