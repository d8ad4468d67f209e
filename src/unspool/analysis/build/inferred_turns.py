"""The turns of a hand-written loop: each model call, with the work that its reply asked for."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf

from unspool.analysis.build.conversations import Heard, Turn, conversations_of
from unspool.analysis.build.inferred import span_around
from unspool.model.commands import command_in
from unspool.model.keys import Attr
from unspool.model.runs import Span
from unspool.model.text import as_text
from unspool.providers.loose import obj

_WORK = ("tool", "command")
# How far to look for a turn's work, among that of the conversations beside it.
_MOST_LOOKED_AT = 200


def turns_in(spans: list[Span], heard: Callable[[Span], Heard]) -> list[Span]:
    """`spans` are in start order. Those of a turn get it as their parent."""
    # Turns that a framework or the program has marked are not guessed again.
    marked = {
        span.id
        for span in spans
        if span.kind in ("step", "model")
        or span.inferred
        or (span.kind != "tool" and span.attrs.get(Attr.FRAMEWORK))
    }
    models: dict[str | None, list[Span]] = defaultdict(list)
    work: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        if span.parent not in marked:
            if span.call and span.call.api:
                models[span.parent].append(span)
            elif span.kind in _WORK:
                work[span.parent].append(span)
    return [
        turn
        for parent, calls in models.items()
        if work[parent]
        for turn in _turns([(model, heard(model)) for model in calls], work[parent])
    ]


def _turns(calls: list[tuple[Span, Heard]], work: list[Span]) -> Iterator[Span]:
    parent = work[0].parent
    loops = [conversation.turns for conversation in conversations_of(calls)]
    turns = [turn for loop in loops for turn in loop]
    parts: dict[Turn, list[Span]] = defaultdict(list)
    claimed: set[Span] = set()
    # The better evidence goes first, as conversations may run side by side.
    for fits in (_has_its_id, _has_its_arguments, _is_on_its_branch):
        for turn in turns:
            for span in _after(turn, work):
                if span not in claimed and fits(turn, span):
                    claimed.add(span)
                    parts[turn].append(span)
    for loop in loops:
        if any(parts[turn] for turn in loop):
            for number, turn in enumerate(loop, 1):
                members = [turn.model, *sorted(parts[turn], key=lambda span: span.started)]
                step = span_around("step", f"turn {number}", parent, members, turn.model.id)
                step.numbered = False  # People name calls by their rows, as in `replay --set 2=…`.
                yield step


def _after(turn: Turn, work: list[Span]) -> Iterator[Span]:
    """What began between this call and the next of its conversation."""
    first = bisect_left(work, turn.model.started, key=lambda span: span.started)
    end = turn.after[0].model.started if turn.after else inf
    for span in work[first : first + _MOST_LOOKED_AT]:
        if span.started > end:
            return
        yield span


def _has_its_id(turn: Turn, span: Span) -> bool:
    call_id = span.attrs.get(Attr.CALL_ID)
    return bool(call_id) and any(use.call.id == call_id for use in turn.uses)


def _has_its_arguments(turn: Turn, span: Span) -> bool:
    """In a tool call, or in the text of a reply that the loop parses."""
    if turn.uses:
        asked = (use.call for use in turn.uses if use.call.name == span.name)
        return any(call.arguments == span.input for call in asked)
    if not turn.after:
        return False
    given = [command_in(span.input)] if span.kind == "command" else obj(span.input).values()
    texts = [span.name] * (span.kind == "tool") + [as_text(value) for value in given]
    return any(len(text) > 2 and text in turn.reply.text for text in texts)


def _is_on_its_branch(turn: Turn, span: Span) -> bool:
    """The same thread or task made both, and the reply waited for a result."""
    if span.branch != turn.model.branch or span.attrs.get(Attr.CALL_ID):
        return False
    return any(use.result is not None or use.call.name == span.name for use in turn.uses)
