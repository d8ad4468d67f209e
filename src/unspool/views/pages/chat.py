"""The turns of a conversation, as they can be told from a run: what was said, and the reply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from unspool.analysis.asking import asked, said_in, speaking_calls
from unspool.model.runs import Run, Span, iso_time
from unspool.model.wording import preview

_ANSWERING_FIELDS = ("answer", "reply", "response", "output", "final_output", "result")
_WAITING = ("pause", "resume")
_MILDEST_FIRST = ["ok", "cancelled", "warning", "paused", "interrupted", "failed", "running"]


@dataclass
class _Turn:
    user: str | None
    spans: list[Span] = field(default_factory=list)


def turns(run: Run, group: str) -> list[dict[str, Any]]:
    """A turn begins with each piece of work that answers a message of the user's."""
    found: list[_Turn] = []
    for span in _pieces(run, group):
        user = asked(span)
        if not found or (user and not _continues(found[-1], span, user)):
            found.append(_Turn(user))
        found[-1].user = found[-1].user or user
        found[-1].spans.append(span)
    return [_described(run, turn) for turn in found]


def _continues(turn: _Turn, span: Span, user: str) -> bool:
    """Whether it takes over the turn's work: after a handoff, or as a pipeline's next stage."""
    first = turn.spans[0]
    siblings = span.parent is not None and span.parent == first.parent
    if turn.user in (None, user):
        return not _has_replied(turn) or (siblings and span.name != first.name)
    return siblings and user == _reply(turn)


def _pieces(run: Run, group: str) -> Iterator[Span]:
    """The outermost spans of the group. A workflow around several turns gives way to them."""
    members = {span.id for span in run.spans if str(span.attrs.get("group")) == group}
    stated = run.info.get("groups")
    whole_run = not members or (isinstance(stated, list) and group in map(str, stated))
    stack = [(root, whole_run) for root in reversed(run.roots)]
    while stack:
        span, inside = stack.pop()
        inside = inside or span.id in members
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


def _has_replied(turn: _Turn) -> bool:
    calls = speaking_calls(turn.spans)
    if not calls or calls[-1].call is None:
        return turn.user is not None
    return not calls[-1].call.reply.tool_calls


def _reply(turn: _Turn) -> str | None:
    outputs = (s.output for s in reversed(turn.spans) if s.kind in ("workflow", "agent"))
    output = next(outputs, None)
    if said := said_in(output, "assistant", _ANSWERING_FIELDS):
        return said
    texts = (span.call.reply.text for span in reversed(speaking_calls(turn.spans)) if span.call)
    structured = f"```json\n{preview(output, 2000)}\n```" if output else None
    return next(filter(None, texts), structured)


def _pause(spans: list[Span]) -> str | None:
    """What the turn stopped to ask, unless it had its answer within the turn."""
    notes = [n for top in spans for span in top.walk() for n in span.notes if n.kind in _WAITING]
    last = max(notes, key=lambda note: note.time, default=None)
    if last is None or last.kind != "pause":
        return None
    return preview(last.data.get("payload") or last.data.get("reason") or "", 400)


def _described(run: Run, turn: _Turn) -> dict[str, Any]:
    spans = turn.spans
    status = max((span.status for span in spans), key=_MILDEST_FIRST.index)
    errors = (span.error for span in reversed(spans) if span.error and span.status == "failed")
    error = next(errors, None)
    ends = [span.ended for span in spans if span.ended is not None]
    return {
        "run": run.id,
        "spans": [span.id for span in spans],
        "user": turn.user,
        "reply": _reply(turn),
        "pause": _pause(spans),
        "error": preview(str(error), 400) if error else None,
        "status": status,
        "started": iso_time(spans[0].started),
        "duration_s": max(ends) - spans[0].started if len(ends) == len(spans) else None,
    }
