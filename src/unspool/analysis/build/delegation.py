"""Which conversation was started by which tool call of another: the sub-agents."""

from __future__ import annotations

from bisect import bisect_right
from math import inf

from unspool.analysis.build.conversations import Conversation, Use

_RECENT_USES = 200
# A shorter text may be in two conversations by chance.
_TELLING_CHARS = 12
_LONG_CHARS = 200


def link_sub_agents(conversations: list[Conversation]) -> list[Conversation]:
    """Adds each to the `started` of its tool call, and gives those that have none."""
    uses = [use for each in conversations for turn in each.turns for use in turn.uses]
    uses.sort(key=lambda use: use.turn.model.started)
    asked_at = [use.turn.model.started for use in uses]
    setups = {turn: each.outline.setup for each in conversations for turn in each.turns}
    top = []
    for each in conversations:
        first = each.turns[0]
        until = bisect_right(asked_at, first.model.started)
        recent = [
            use
            for use in uses[max(0, until - _RECENT_USES) : until]
            # The same agent, asked the same by somebody else, is no sub-agent.
            if (setups[use.turn], use.turn.opening) != (each.outline.setup, first.opening)
            and use.turn.model.started < first.model.started
        ]
        weighed = [(weight, use) for use in recent if (weight := _evidence(use, each))]
        if weighed and not each.branch:
            _, use = max(weighed, key=lambda pair: (pair[0], not pair[1].started))
            use.started.append(each)
        else:
            top.append(each)
    return top


def _evidence(use: Use, conversation: Conversation) -> int:
    """How many characters went in as the task, and came back as the result."""
    is_waiting = (use.answered or inf) >= conversation.turns[0].model.started
    if use.started and not is_waiting:
        return 0
    opening = conversation.outline.opening
    given = [len(text) for text in use.texts for said in opening if _is_task(text, said)]
    answer = conversation.answer if is_waiting and use.result else ""
    came_back = len(answer) >= _TELLING_CHARS and use.result and answer in (use.result.text or "")
    return max(given, default=0) + (len(answer) if came_back else 0)


def _is_task(argument: str, said: str) -> bool:
    enough = min(_LONG_CHARS, max(_TELLING_CHARS, len(said) / 4)) if argument in said else inf
    return argument == said or len(argument) >= enough
