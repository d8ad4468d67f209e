"""A provider forgets its responses, and another account never had them. So a call that refers
to a recorded one, or to its items, is given their content instead.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from unspool.providers.loose import Json, obj, objects

_PREVIOUS = "previous_response_id"


class _Turn(NamedTuple):
    request: Json
    output: list[Json]


class StoredResponses:
    """`exchanges` gives each recorded request, with its response's body or those of its frames."""

    def __init__(self, exchanges: Callable[[], Iterable[tuple[Any, list[Any]]]]) -> None:
        self._exchanges = exchanges

    def spelled_out(self, body: Json) -> Json:
        """What was not recorded of the conversation stays with the provider."""
        previous, items = body.get(_PREVIOUS), _input_of(body)
        turns: dict[str, _Turn] = {}
        while isinstance(previous, str) and previous in self._turns and previous not in turns:
            turns[previous] = self._turns[previous]
            previous = turns[previous].request.get(_PREVIOUS)
        for turn in turns.values():
            items = [*_input_of(turn.request), *turn.output, *items]
        if not (turns or any(_is_stored(item) and item["id"] in self._items for item in items)):
            return body
        rest = {name: value for name, value in body.items() if name != _PREVIOUS}
        own = [each for item in items if (each := self._without_its_id(item))]
        return rest | {"input": own} | ({_PREVIOUS: previous} if previous else {})

    def with_conversation(self, body: Json) -> Json:
        """In place of a `conversation`, what the recorded calls had put in it."""
        rest = {name: value for name, value in body.items() if name != "conversation"}
        if not (named := body.get("conversation")):
            return rest
        turns = [t for t in self._turns.values() if t.request.get("conversation") == named]
        earlier = [item for turn in turns for item in (*_input_of(turn.request), *turn.output)]
        return rest | {"input": [*earlier, *_input_of(body)]}

    def unknown_in(self, body: Json) -> str | None:
        """The response from before the recording that this goes on from, if any."""
        previous = body.get(_PREVIOUS)
        if not isinstance(previous, str) or previous in self._turns:
            return None
        is_old = any(turn.request.get(_PREVIOUS) == previous for turn in self._turns.values())
        return previous if is_old else None

    def _without_its_id(self, item: Json) -> Json | None:
        """Reasoning and hosted tools cannot be sent without theirs."""
        if (served := self._items.get(str(item.get("id")))) is None:
            return item
        item = served if item.get("type") == "item_reference" else item
        is_whole = served.get("type") == "message" or "call_id" in served
        return {name: value for name, value in item.items() if name != "id"} if is_whole else None

    @cached_property
    def _items(self) -> dict[str, Json]:
        items = (item for turn in self._turns.values() for item in turn.output)
        return {str(item["id"]): item for item in items if "id" in item}

    @cached_property
    def _turns(self) -> dict[str, _Turn]:
        """By the id of their response."""
        turns = {}
        for request, bodies in self._exchanges():
            responses = (obj(each.get("response", each)) for each in map(obj, reversed(bodies)))
            response = next((each for each in responses if "output" in each), {})
            turns[str(response.get("id"))] = _Turn(obj(request), objects(response.get("output")))
        return turns


def _input_of(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _is_stored(item: Json) -> bool:
    """Whether only the provider has its content."""
    is_reference = item.get("type") in ("item_reference", "reasoning")
    return is_reference and isinstance(item.get("id"), str) and not item.get("encrypted_content")
