"""What the user said to set a piece of work going: a message, or the answer to a pause."""

from __future__ import annotations

from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from unspool.model.runs import Note, Run, Span
from unspool.model.text import as_text, one_line

_ASKING_FIELDS = ("question", "query", "input", "prompt", "message", "user_input", "text")
_OPENING_SPANS = 20
# A live chat is asked for again and again, and each prompt holds the whole history.
_questions: WeakKeyDictionary[Span, str | None] = WeakKeyDictionary()


def first_input(run: Run) -> str | None:
    """The first thing that the user said in a run, on one line."""
    opening = islice(run.walk(), _OPENING_SPANS)
    spans = (span for span in opening if span.parent is None or span.kind == "agent")
    said = next(filter(None, map(asked, spans)), None)
    return one_line(said, 200) if said else None


def asked(span: Span) -> str | None:
    first = next(iter(speaking_calls([span])), None)
    if answer := _answer_to_a_pause(span, first):
        return answer
    if span.kind in ("workflow", "agent"):
        inner = (child for child in span.children[:3] if child.kind == "agent")
        inputs = (said_in(one.input, "user", _ASKING_FIELDS) for one in (span, *inner))
        if said := next(filter(None, inputs), None):
            return said
    if first is None or first.call is None:
        return None
    if first not in _questions:
        last = first.call.prompt.messages[-1:]
        question = last[0].text or None if last and last[0].role == "user" else None
        if question is None and first.ended is None:
            return None  # Its request may not be written yet.
        _questions[first] = question
    return _questions[first]


def speaking_calls(spans: list[Span]) -> list[Span]:
    """The model calls that speak to the user: not those inside a tool or a guardrail."""
    found, stack = [], spans[::-1]
    while stack:
        span = stack.pop()
        if span.call:
            found.append(span)
        elif span.kind not in ("tool", "guardrail", "retrieval"):
            stack += reversed(span.children)
    return found


def said_in(value: Any, role: str, fields: tuple[str, ...]) -> str | None:
    """The text in an input or output: itself, its last message if by `role`, or a likely field."""
    if isinstance(value, dict):
        named = (value[name] for name in fields if isinstance(value.get(name), str))
        value = next(named, None) or value.get("messages")
    if isinstance(value, list) and value:
        last = value[-1]
        if isinstance(last, list) and len(last) == 2:
            last = {"role": last[0], "content": last[1]}
        if not isinstance(last, dict):
            return None
        speaker = as_text(last.get("role") or last.get("type"))
        ours = {"human": "user", "ai": "assistant"}.get(speaker, speaker) == role
        value = last.get("content") if ours else None
    return value if isinstance(value, str) and value else None


def _answer_to_a_pause(span: Span, first_call: Span | None) -> str | None:
    """Only for work that begins by resuming: one that pauses itself began with a message."""
    opening: list[Note] = []
    notes = (note for one in islice(span.walk(), _OPENING_SPANS) for note in one.notes)
    for note in sorted(notes, key=lambda note: note.time):
        if note.kind == "pause" or (first_call and note.time > first_call.started):
            break
        opening.append(note)
    resumes = [note.data for note in opening if note.kind == "resume"]
    if not resumes:
        return None
    decisions = [
        f"{'Approved' if data['approved'] else 'Rejected'} {data.get('name') or 'the request'}"
        for data in (note.data for note in opening if note.kind == "approval")
        if data.get("approved") is not None
    ]
    values = [as_text(data["value"]) for data in resumes if data.get("value") is not None]
    return "\n".join(decisions or values) or "(resumed)"
