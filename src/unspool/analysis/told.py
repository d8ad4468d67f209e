"""What a model was told of a tool that failed, which is often not the error that it raised."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from unspool.analysis.facts import Facts, Request, reply_of
from unspool.model.messages import Message, Part
from unspool.model.runs import Span
from unspool.model.sequences import shared_start

# Each candidate's prompt has to be parsed, so only the likeliest are tried.
_MOST_CANDIDATES = 6
_NOT_FOUND = "No result of this call was found in the model calls that came next."


@dataclass(frozen=True)
class Told:
    """`span` and `row` are those of the model call that was sent `text`; else there is a remark."""

    text: str | None = None
    span: str | None = None
    row: int | None = None
    remark: str | None = None


class Telling:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def of(self, tool: Span) -> Told | None:
        """None unless a model asked for the tool, and it failed."""
        facts = self._facts
        request = facts.request_of.get(tool.id) if tool.kind == "tool" else None
        if not (request and facts.tool_error(tool) and facts.has_content(request.model)):
            return None
        sent, lane = _messages(request.model), facts.lanes[request.model.id]
        own, others = self._after(tool, self._by_lane[lane]), self._after(tool, facts.models)
        later = dict.fromkeys([*own, *others])
        for model in later:
            messages = _messages(model) if facts.has_content(model) else []
            # Some servers repeat ids, so an earlier call's result must not be taken for this one's.
            added = messages[shared_start(sent, messages) :]
            parts = [part for message in added for part in message.parts]
            # After a handoff another agent is told, but then the call itself goes along.
            is_related = facts.lanes[model.id] == lane or request.part in parts
            if is_related and (result := _result_of(request, parts)):
                return Told(result.text or "", model.id, model.row)
        if later:
            return Told(remark=_NOT_FOUND)
        so_far = ", so far" * (facts.run.status == "running")
        return Told(remark=f"No model call was recorded after it{so_far}.")

    def _after(self, tool: Span, models: list[Span]) -> Iterator[Span]:
        run, asker = self._facts.run, self._facts.request_of[tool.id].model
        first = bisect_left(models, tool.started, key=lambda model: model.started)
        later = (models[at] for at in range(first, len(models)))
        outside = (m for m in later if m is not asker and tool not in run.ancestors(m))
        return islice(outside, _MOST_CANDIDATES)

    @cached_property
    def _by_lane(self) -> dict[str | None, list[Span]]:
        found = defaultdict(list)
        for model in self._facts.models:
            found[self._facts.lanes[model.id]].append(model)
        return found


def _messages(model: Span) -> list[Message]:
    """Without the instructions, which may differ on every turn."""
    messages = model.call.prompt.messages if model.call else []
    return [message for message in messages if message.role != "system"]


def _result_of(request: Request, parts: list[Part]) -> Part | None:
    """By its id, or else by its tool's name. Calls that share those are answered in order."""
    call, calls = request.part, reply_of(request.model).tool_calls
    results = [part for part in parts if part.type == "tool_result"]
    if call.id and any(result.id for result in results):
        calls, results = ([p for p in each if p.id == call.id] for each in (calls, results))
    elif any(result.name for result in results):
        calls, results = ([p for p in each if p.name == call.name] for each in (calls, results))
    if len(calls) != len(results):
        return None
    return next((result for one, result in zip(calls, results, strict=True) if one is call), None)
