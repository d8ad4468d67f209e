"""The turns of a conversation, as they can be told from a run: what was said, and the reply."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.asking import (
    asked,
    question_of,
    said_in,
    speaking_calls,
    stated_input,
)
from unspool.model.keys import Attr, Info
from unspool.model.runs import ErrorInfo, Run, Span, iso_time
from unspool.model.wording import preview
from unspool.views.inspector.answers import Turn
from unspool.views.inspector.turn_spans import (
    TurnSpans,
    add_call,
    joins_as_another_call,
    unwrap_lone_asides,
    without_asides,
)

_ANSWERING_FIELDS = ("answer", "reply", "response", "output", "final_output", "result")
_WAITING = ("pause", "resume")
_MILDEST_FIRST = ["ok", "cancelled", "warning", "paused", "interrupted", "failed", "running"]


def turns(run: Run, group: str) -> list[Turn]:
    """A turn begins with each piece of work that answers a message of the user's."""
    found: list[TurnSpans] = []
    for span in _pieces(run, group):
        user, question = _user(span, found), question_of(span)
        if found and joins_as_another_call(found[-1], question):
            add_call(found[-1], span, question)
            continue
        if not found or _begins_a_turn(run, found[-1], span, user):
            found.append(TurnSpans(user, question))
        found[-1].user = found[-1].user or user
        found[-1].spans.append(span)
    unwrap_lone_asides(found)
    found = without_asides(found)
    _note_crashes(run, found, _is_whole(run, group))
    return [_described(run, turn) for turn in found]


def _user(span: Span, earlier: list[TurnSpans]) -> str | None:
    """A turn that fails at once has no model call, but is like the turn before it."""
    opened_alike = bool(earlier) and earlier[-1].spans[0].name == span.name
    unanswered = span.status == "failed" and (opened_alike or not earlier)
    is_own = span.kind in ("step", "custom")
    return asked(span) or (stated_input(span) if is_own and unanswered else None)


def _begins_a_turn(run: Run, turn: TurnSpans, span: Span, user: str | None) -> bool:
    first = turn.spans[0]
    if user:
        failed_unasked = turn.user is None and first.status == "failed"
        tried_anew = failed_unasked and _opens_like(run, span, first)
        return tried_anew or not _continues(turn, span, user)
    failed_alike = span.status == "failed" and _opens_like(run, first, span)
    return failed_alike and _has_replied(turn)


def _opens_like(run: Run, span: Span, other: Span) -> bool:
    """Whether it, or a workflow that gave way to it, has the other's name."""
    return other.kind != "model" and other.name in (s.name for s in (span, *run.ancestors(span)))


def _continues(turn: TurnSpans, span: Span, user: str) -> bool:
    """Whether it takes over the turn's work: after a handoff, or as a pipeline's next stage."""
    first = turn.spans[0]
    if turn.unanswered and span.call:
        return turn.user == user  # The call is tried again.
    siblings = span.parent is not None and span.parent == first.parent
    if turn.user in (None, user):
        return not _has_replied(turn) or (siblings and span.name != first.name)
    return siblings and user == _reply(turn)


def _note_crashes(run: Run, found: list[TurnSpans], whole_run: bool) -> None:
    """What fails around the turns fails the last of them, or else one that had not got far."""
    blamed: set[Span] = set()
    for turn in reversed(found):
        for above in run.ancestors(turn.spans[-1]):
            if above.status == "failed" and above not in blamed:
                turn.crash = turn.crash or above
            blamed.add(above)
    if run.status not in ("failed", "interrupted"):
        return
    if not found and whole_run:
        found.append(TurnSpans(None))
    if found and (whole_run or run.roots[-1] in (*blamed, *found[-1].spans)):
        found[-1].crash = found[-1].crash or run


def _is_whole(run: Run, group: str) -> bool:
    """Whether all of the run is in the group, and not only some of its spans."""
    stated = run.info.get(Info.GROUPS)
    if isinstance(stated, list) and group in map(str, stated):
        return True
    return all(str(span.attrs.get(Attr.GROUP)) != group for span in run.spans)


def _pieces(run: Run, group: str) -> Iterator[Span]:
    """The outermost spans of the group. A workflow around several turns gives way to them."""
    whole_run = _is_whole(run, group)
    stack = [(root, whole_run) for root in reversed(run.roots)]
    while stack:
        span, inside = stack.pop()
        inside = inside or str(span.attrs.get(Attr.GROUP)) == group
        if inside and not _wraps_turns(span):
            yield span
        else:
            stack += ((child, inside) for child in reversed(span.children))


def _wraps_turns(span: Span) -> bool:
    kinds = [child.kind for child in span.children]
    resumes = next((n.kind for n in span.notes if n.kind in _WAITING), None) == "resume"
    if span.kind != "workflow" or "step" in kinds or resumes:
        return False
    several = kinds.count("agent") + kinds.count("workflow") > 1
    return several or (span.input is None and bool(kinds))


def _has_replied(turn: TurnSpans) -> bool:
    calls = speaking_calls(turn.speakers)
    if not calls or calls[-1].call is None:
        return turn.user is not None
    return not calls[-1].call.reply.tool_calls


def _reply(turn: TurnSpans) -> str | None:
    spans = turn.speakers
    outputs = (s.output for s in reversed(spans) if s.kind in ("workflow", "agent"))
    output = next(outputs, None)
    if said := said_in(output, "assistant", _ANSWERING_FIELDS):
        return said
    texts = (span.call.reply.text for span in reversed(speaking_calls(spans)) if span.call)
    return next(filter(None, texts), preview(output, 2000) if output else None)


def _pause(spans: list[Span]) -> str | None:
    """What the turn stopped to ask, unless it had its answer within the turn."""
    notes = [n for top in spans for span in top.walk() for n in span.notes if n.kind in _WAITING]
    last = max(notes, key=lambda note: note.time, default=None)
    if last is None or last.kind != "pause":
        return None
    return preview(last.data.get("payload") or last.data.get("reason") or "", 400)


def _error(part: Span | Run) -> ErrorInfo | str | None:
    if part.error or not isinstance(part, Run):
        return part.error if part.status == "failed" else None
    if part.status == "failed":
        return f"The program ended with exit status {part.exit_code}"
    return f"The program was ended by {part.signal}" if part.signal else "The program died"


def _mended(turn: TurnSpans) -> list[Span]:
    """Failed calls that the turn got over: asides, and those that were tried again."""
    speakers = turn.speakers
    if turn.crash or not speakers:
        return []
    outlived = speakers[:-1] if speakers[-1].call else []
    return [span for span in (*turn.asides, *outlived) if span.call and span.status == "failed"]


def _described(run: Run, turn: TurnSpans) -> Turn:
    spans, mended = turn.spans, _mended(turn)
    parts: list[Span | Run] = [*spans, *([turn.crash] if turn.crash else [])]
    statuses = ["warning" if part in mended else part.status for part in parts]
    errors = [*filter(None, (_error(part) for part in reversed(parts) if part not in mended))]
    # An exit status says less than any error that led to it.
    error = min(errors, key=lambda one: isinstance(one, str), default=None)
    ends = [span.ended for span in spans if span.ended is not None]
    return {
        "run": run.id,
        "spans": [span.id for span in spans],
        "user": turn.user,
        "reply": _reply(turn),
        "pause": _pause(spans),
        "error": preview(str(error), 400) if error else None,
        "status": max(statuses, key=_MILDEST_FIRST.index),
        "started": iso_time(parts[0].started),
        "duration_s": max(ends) - spans[0].started if ends and len(ends) == len(spans) else None,
    }
