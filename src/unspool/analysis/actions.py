"""A run's actions, which are its calls that may change the world, and how two runs' differ."""

from __future__ import annotations

import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from unspool.analysis.comparing import comparer_for, paired
from unspool.analysis.effects import Effects
from unspool.analysis.facts import Facts
from unspool.analysis.order import Order, swapped
from unspool.model.commands import SHELLS, command_in, is_python
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span
from unspool.model.wording import call_preview
from unspool.providers.loose import obj, parsed
from unspool.values.compare import Comparer
from unspool.values.free_text import Difference, FreeText, Rewording, nearest

# How many calls of one tool are looked through for the one that another rewords.
_MOST_RIVALS = 50


@dataclass(frozen=True)
class Action:
    tool: str
    arguments: Any
    row: int

    def __str__(self) -> str:
        return call_preview(self.tool, self.arguments, 160)


@dataclass
class ActionDiff:
    """A took each pair of `swapped` in that order, and B in the other.

    Two calls of one tool that are swapped leave the runs the `same`.
    """

    same: bool
    both: list[Action]
    only_a: list[Action]
    only_b: list[Action]
    swapped: list[tuple[Action, Action]]


def tool_calls(roots: list[Span], *, as_served: bool) -> Iterator[Span]:
    """A tool that runs an agent stands for that agent's calls, unless it is served whole."""
    waiting = roots[::-1]
    while waiting:
        span = waiting.pop()
        is_call = span.kind in ("tool", "retrieval")
        is_whole = as_served and is_call and bool(span.attrs.get(Attr.TAPED))
        if is_whole or (is_call and not any(map(_delegates, span.walk()))):
            yield span
        if not is_whole:
            waiting += span.children[::-1]


def _delegates(span: Span) -> bool:
    return span.kind in ("agent", "workflow", "handoff") or bool(span.attrs.get(Attr.REENTERED))


def action_of(span: Span) -> Action:
    arguments = parsed(span.input)
    if span.kind == "command":
        arguments = command_in(arguments)
    elif span.kind == "http":
        parts = obj(arguments)
        arguments = parts if len(parts) > 1 else next(iter(parts.values()), None)
    return Action(span.name, arguments, span.row)


def _compared(span: Span) -> Any:
    """Its arguments. Of a command, only a word with spaces may be text, and that of no shell."""
    if span.kind != "command":
        return action_of(span).arguments
    line = command_in(span.input)
    try:
        words = shlex.split(line)
    except ValueError:
        return {"command": line}
    runs_code = any(word in SHELLS or is_python(word) for word in map(os.path.basename, words))
    texts = [word for word in words if " " in word and not runs_code]
    return {"command": [word for word in words if word not in texts], "text": texts}


def call_ids_in(run: Run) -> frozenset[str]:
    """Those that its models gave out."""
    replies = (span.call.reply for span in run.spans if span.call)
    return frozenset(part.id for reply in replies for part in reply.tool_calls if part.id)


class Pair(NamedTuple):
    """One call in two runs, with the arguments that the later run words otherwise."""

    before: Span
    after: Span
    differences: Sequence[Difference] = ()


def pairs_of(a: list[Span], b: list[Span], comparer: Comparer, free: FreeText) -> list[Pair]:
    """In A's order. First what a replay served, then what is equal, and then what is reworded."""
    given = {span: _compared(span) for span in (*a, *b)}
    pairs: dict[Span, Pair] = {}

    def rewording(new: Span, old: Span) -> Rewording | None:
        return free.rewording(new.name, given[old], given[new], comparer)

    def left() -> tuple[list[Span], list[Span]]:
        taken = {pair.after for pair in pairs.values()}
        return [old for old in a if old not in pairs], [new for new in b if new not in taken]

    by_id = {span.id: span for span in a}
    for new in b:
        old = by_id.get(str(new.attrs.get(Attr.IN_PLACE_OF)))
        if old is not None and old not in pairs:
            if not new.attrs.get(Attr.REWORDED):
                pairs[old] = Pair(old, new)
            elif found := rewording(new, old):
                pairs[old] = Pair(old, new, found.differences)
    olds, news = left()
    values = ([[span.name, given[span] or {}] for span in side] for side in (olds, news))
    for i, j in paired(next(values), next(values), comparer, binds=True).items():
        pairs[olds[i]] = Pair(olds[i], news[j])
    olds, news = left()
    waiting = defaultdict(list)
    for old in olds:
        waiting[old.name].append(old)
    for new in news:
        if near := nearest(waiting[new.name][:_MOST_RIVALS], partial(rewording, new)):
            waiting[new.name].remove(near[0])
            pairs[near[0]] = Pair(near[0], new, near[1].differences)
    return [pairs[old] for old in a if old in pairs]


def swaps_in(runs: tuple[Run, Run], pairs: Iterable[Pair]) -> list[tuple[Action, Action]]:
    """The earlier run took each two in that order, and the later one in the other."""
    in_time = sorted((pair[:2] for pair in pairs), key=lambda pair: pair[0].started)
    swaps = swapped(in_time, *(Order(Facts(run)) for run in runs))
    return [(action_of(first), action_of(second)) for (first, _), (second, _) in swaps]


def diff_actions(
    a: Run, b: Run, read_only: Collection[str] = (), logs: Collection[str] = ()
) -> ActionDiff:
    """`read_only` and `logs` are as for `Effects`."""
    for run in (a, b):
        if run.info.get(Info.CONTENT) is False:
            raise UnspoolError(
                f"run {run.short_id} holds no arguments, so its actions cannot be compared",
                hint="record it again without --no-content",
            )
    effects, as_served = Effects((a, b), read_only, logs), bool(a.replay_of or b.replay_of)
    olds, news = (_actions_of(run, effects, as_served) for run in (a, b))
    found = pairs_of(olds, news, comparer_for(a, b), FreeText(call_ids=call_ids_in(a)))
    pairs = [pair for pair in found if not pair.differences]
    shared = {span for pair in pairs for span in pair[:2]}
    only_a, only_b = ([action_of(s) for s in side if s not in shared] for side in (olds, news))
    moved = swaps_in((a, b), pairs)
    is_same = not (only_a or only_b or any(one.tool != other.tool for one, other in moved))
    return ActionDiff(is_same, [action_of(pair.before) for pair in pairs], only_a, only_b, moved)


def _actions_of(run: Run, effects: Effects, as_served: bool) -> list[Span]:
    facts = Facts(run)

    def was_meant(span: Span) -> bool:
        """An eval holds back a call that no tape answers. That one did not fail."""
        never_ran = span.status == "paused" or facts.tool_error(span)
        return span.attrs.get(Attr.REPLAY) == "held" or not never_ran

    calls = tool_calls(run.roots, as_served=as_served)
    return [span for span in calls if effects.is_action(span) and was_meant(span)]
