"""A provider forgets its responses, and another account never had them. So a live call that goes on
from a served `previous_response_id` is given that conversation itself.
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
    items: list[Json]
    previous: str | None


class StoredResponses:
    def __init__(self, state: ReplayState) -> None:
        self._state = state

    def spelled_out(self, body: Json) -> Json:
        """What the tape does not hold of the conversation stays with the provider."""
        if not isinstance(previous := body.get(_PREVIOUS), str) or previous not in self._turns:
            return body
        turns: dict[str, _Turn] = {}
        while previous in self._turns and previous not in turns:
            turns[previous] = self._turns[previous]
            previous = turns[previous].previous
        items = [item for turn in reversed(turns.values()) for item in turn.items]
        rest = {name: value for name, value in body.items() if name != _PREVIOUS}
        return (
            rest | {"input": items + _input_of(body)} | ({_PREVIOUS: previous} if previous else {})
        )

    @cached_property
    def _turns(self) -> dict[str, _Turn]:
        """By the id of their response."""
        state, turns = self._state, {}
        for entry in state.tape.entries:
            if entry.name.startswith(f"{WIRE.name} ") and entry.outcome == "answered":
                request = obj(state.tape.request(entry))
                bodies = map(obj, reversed(HttpAnswer(state, entry, None, WIRE, None).data))
                responses = (obj(each.get("response", each)) for each in bodies)
                response = next((each for each in responses if "output" in each), {})
                items = [*_input_of(request), *_without_ids(objects(response.get("output")))]
                turns[str(response.get("id"))] = _Turn(items, request.get(_PREVIOUS))
        return turns


def _input_of(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _without_ids(output: list[Json]) -> list[Json]:
    """An id stands for a stored item. Reasoning and hosted tools cannot be sent without theirs."""
    own = (item for item in output if item.get("type") == "message" or "call_id" in item)
    return [{name: value for name, value in item.items() if name != "id"} for item in own]
