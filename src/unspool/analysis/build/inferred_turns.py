"""The turns of a hand-written loop: each model call, with the work that its reply asked for."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf

from unspool.analysis.build.conversations import Heard, Turn, Use, conversations_of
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
    """`spans` are in start order. Those of a turn get it as their parent.

    Where there are several conversations, each has a span around its turns.
    """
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
    found = [
        turn
        for parent, calls in models.items()
        if work[parent]
        for turn in _turns([(model, heard(model)) for model in calls], work[parent])
    ]
    for span in found:
        span.numbered = False  # People name calls by their rows, as in `replay --set 2=…`.
    return found


def _turns(calls: list[tuple[Span, Heard]], work: list[Span]) -> Iterator[Span]:
    parent = work[0].parent
    loops = [conversation.turns for conversation in conversations_of(calls)]
    turns = [turn for loop in loops for turn in loop]
    parts: dict[Turn, list[Span]] = defaultdict(list)
    claimed: set[Span | Use] = set()
    # The better evidence goes first, as conversations may run side by side.
    for answers in (_has_its_id, _is_on_its_branch, _has_its_arguments):
        for use in (use for turn in turns for use in turn.uses if use not in claimed):
            fitting = (s for s in _after(use.turn, work) if s not in claimed and answers(use, s))
            if span := next(fitting, None):
                claimed |= {use, span}
                parts[use.turn].append(span)
    for turn in turns:
        for span in _after(turn, work):
            if span not in claimed and (_follows_from(turn, span) or _is_in_its_text(turn, span)):
                claimed.add(span)
                parts[turn].append(span)
    loops = [loop for loop in loops if any(parts[turn] for turn in loop)]
    for count, loop in enumerate(loops, 1):
        steps = []
        for number, turn in enumerate(loop, 1):
            members = [turn.model, *sorted(parts[turn], key=lambda span: span.started)]
            steps.append(span_around("step", f"turn {number}", parent, members, turn.model.id))
        if len(loops) > 1:
            yield span_around("custom", f"conversation {count}", parent, steps, loop[0].model.id)
        yield from steps


def _after(turn: Turn, work: list[Span]) -> Iterator[Span]:
    """What began between this call and the next of its conversation."""
    first = bisect_left(work, turn.model.started, key=lambda span: span.started)
    end = turn.after[0].model.started if turn.after else inf
    for span in work[first : first + _MOST_LOOKED_AT]:
        if span.started > end:
            return
        yield span


def _has_its_id(use: Use, span: Span) -> bool:
    return bool(use.call.id) and use.call.id == span.attrs.get(Attr.CALL_ID)


def _is_on_its_branch(use: Use, span: Span) -> bool:
    return span.branch == use.turn.model.branch and _has_its_arguments(use, span)


def _has_its_arguments(use: Use, span: Span) -> bool:
    return use.call.name == span.name and use.call.arguments == span.input


def _follows_from(turn: Turn, span: Span) -> bool:
    """The same thread or task made both, and the reply waited for a result."""
    if span.branch != turn.model.branch or span.attrs.get(Attr.CALL_ID):
        return False
    return any(use.result is not None or use.call.name == span.name for use in turn.uses)


def _is_in_its_text(turn: Turn, span: Span) -> bool:
    """Some loops parse their actions from the text of a reply."""
    if turn.uses or not turn.after:
        return False
    given = [command_in(span.input)] if span.kind == "command" else obj(span.input).values()
    texts = [span.name] * (span.kind == "tool") + [as_text(value) for value in given]
    return any(len(text) > 2 and text in turn.reply.text for text in texts)
