"""A run's actions, which are its tool calls that may change the world, and how two runs' differ."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from unspool.analysis.comparing import comparer_for, paired
from unspool.analysis.facts import Facts
from unspool.analysis.order import Order, swapped
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span
from unspool.model.wording import call_preview
from unspool.providers.loose import parsed

_READING = {
    *("get", "list", "search", "find", "read", "look", "lookup", "fetch", "query", "retrieve"),
    *("describe", "show", "view", "check", "count", "inspect", "browse", "grep", "glob", "ls"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_MCP_PREFIX = re.compile(r"mcp__.+?__")
# `check_out` and `get_or_create` begin like reads.
_NOT_READING = {("check", "in"), ("check", "out"), ("check", "off")}
_CHANGING = {
    *("create", "add", "insert", "update", "set", "replace", "delete", "remove", "cancel"),
    *("send", "save", "write", "book", "apply", "mark", "clear", "reset", "refund", "modify"),
}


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


def is_read_only(name: str, patterns: Iterable[str]) -> bool:
    """By the setting `read_only_tools`, or by the first word of its name."""
    if any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns):
        return True
    words = [word.lower() for word in _WORD.findall(_MCP_PREFIX.sub("", name, count=1))]
    also_changes = any(a in ("and", "or") and b in _CHANGING for a, b in pairwise(words))
    return (
        bool(words)
        and words[0] in _READING
        and not (also_changes or tuple(words[:2]) in _NOT_READING)
    )


def is_action(run: Run, span: Span, patterns: Iterable[str]) -> bool:
    """Whether this call would be one, were it to succeed."""
    if span.kind != "tool" or is_read_only(span.name, patterns):
        return False
    if span.attrs.get(Attr.HOSTED):  # The provider's own, such as `web_search`.
        return "search" not in span.name.lower()
    hinted = run.info.get(Info.READ_ONLY_HINTS)
    # A framework may put a prefix before the names of a server's tools.
    names = (str(name) for name in (hinted if isinstance(hinted, list) else ()))
    return not any(span.name == name or span.name.endswith(f"_{name}") for name in names)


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


def actions_of(run: Run, calls: Iterable[Span], patterns: Collection[str]) -> list[Action]:
    facts = Facts(run)
    found = []
    for span in calls:
        # An eval holds back a call that no tape answers. It was meant, and did not fail.
        is_held = span.attrs.get(Attr.REPLAY) == "held"
        never_ran = span.status == "paused" or facts.tool_error(span)
        if is_action(run, span, patterns) and (is_held or not never_ran):
            found.append(action_of(span))
    return found


def action_of(span: Span) -> Action:
    arguments = span.input
    return Action(
        span.name, parsed(arguments) if isinstance(arguments, str) else arguments, span.row
    )


def compare(runs: tuple[Run, Run], a: list[Action], b: list[Action]) -> ActionDiff:
    values = ([[each.tool, _plain(each.arguments or {})] for each in side] for side in (a, b))
    pairs = paired(next(values), next(values), comparer_for(*runs), binds=True)
    taken = set(pairs.values())
    only_a = [action for i, action in enumerate(a) if i not in pairs]
    only_b = [action for j, action in enumerate(b) if j not in taken]
    rows = [{span.row: span for span in run.spans} for run in runs]
    spans = ((rows[0][a[i].row], rows[1][b[pairs[i]].row]) for i in sorted(pairs))
    in_time = sorted(spans, key=lambda pair: pair[0].started)
    swaps = swapped(in_time, *(Order(Facts(run)) for run in runs))
    moved = [(action_of(first), action_of(second)) for (first, _), (second, _) in swaps]
    is_same = not (only_a or only_b or any(one.tool != other.tool for one, other in moved))
    return ActionDiff(is_same, [a[i] for i in sorted(pairs)], only_a, only_b, moved)


def _plain(value: Any) -> Any:
    """A model writes 5 or 5.0, and leaves an optional argument out or gives it as null."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def diff_actions(a: Run, b: Run, read_only: Collection[str] = ()) -> ActionDiff:
    for run in (a, b):
        if run.info.get(Info.CONTENT) is False:
            raise UnspoolError(
                f"run {run.short_id} holds no arguments, so its actions cannot be compared",
                hint="record it again without --no-content",
            )
    as_served = bool(a.replay_of or b.replay_of)
    sides = [
        actions_of(run, tool_calls(run.roots, as_served=as_served), read_only) for run in (a, b)
    ]
    return compare((a, b), *sides)
