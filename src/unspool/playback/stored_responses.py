"""A provider forgets its responses, and another account never had them. So a live call that refers
to a served one, or to its items, is given their content instead.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from unspool.playback.answers import HttpAnswer
from unspool.playback.state import ReplayState
from unspool.providers.loose import Json, obj, objects
from unspool.providers.openai_responses import WIRE

_PREVIOUS = "previous_response_id"


class _Turn(NamedTuple):
    request: Json
    output: list[Json]


class StoredResponses:
    def __init__(self, state: ReplayState) -> None:
        self._state = state

    def spelled_out(self, body: Json) -> Json:
        """What the tape does not hold of the conversation stays with the provider."""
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
        state, turns = self._state, {}
        for entry in state.tape.entries:
            if entry.name.startswith(f"{WIRE.name} ") and entry.outcome == "answered":
                bodies = map(obj, reversed(HttpAnswer(state, entry, None, WIRE, None).data))
                responses = (obj(each.get("response", each)) for each in bodies)
                response = next((each for each in responses if "output" in each), {})
                turn = _Turn(obj(state.tape.request(entry)), objects(response.get("output")))
                turns[str(response.get("id"))] = turn
        return turns


def _input_of(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _is_stored(item: Json) -> bool:
    """Whether only the provider has its content."""
    is_reference = item.get("type") in ("item_reference", "reasoning")
    return is_reference and isinstance(item.get("id"), str) and not item.get("encrypted_content")
