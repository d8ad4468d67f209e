"""What the user said to set a piece of work going: a message, or the answer to a pause."""

from __future__ import annotations

import re
from itertools import dropwhile, islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from unspool.model.runs import Note, Run, Span
from unspool.model.text import as_text, one_line

_ASKING_FIELDS = ("question", "query", "input", "prompt", "message", "user_input", "text")
_OPENING_SPANS = 20
_CALLS_COMPARED = 3
_BEFORE_A_QUOTE, _AFTER_A_QUOTE = (
    re.compile(r"""[:\n"'`>“] *$"""),
    re.compile(r""" *(?:$|[\n"'`<”])"""),
)


class Question(NamedTuple):
    """The user message that a prompt ends with, and the one that it `follows` there."""

    text: str
    follows: str | None
    instructions: int


# A live chat is asked for again and again, and each prompt holds the whole history.
_questions: WeakKeyDictionary[Span, Question | None] = WeakKeyDictionary()


def first_input(run: Run) -> str | None:
    """The first thing that the user said in a run, on one line."""
    opening = islice(run.walk(), _OPENING_SPANS)
    for span in (span for span in opening if span.parent is None or span.kind == "agent"):
        is_call = span.call or not span.numbered
        if said := _users_question(speaking_calls(run.roots)) if is_call else asked(span):
            return one_line(said, 200)
    return None


def asked(span: Span) -> str | None:
    calls = speaking_calls([span])
    if answer := _answer_to_a_pause(span, next(iter(calls), None)):
        return answer
    if span.kind in ("workflow", "agent"):
        inner = (child for child in span.children[:3] if child.kind == "agent")
        if said := next(filter(None, map(stated_input, (span, *inner))), None):
            return said
    question = _users_question(calls)
    stated = stated_input(span) if question and not span.call else None
    return stated if stated and question and stated in question else question


def stated_input(span: Span) -> str | None:
    return said_in(span.input, "user", _ASKING_FIELDS)


def question_of(span: Span) -> Question | None:
    """What a model call was asked by the user; None for any other span."""
    if span.call is None:
        return None
    if span not in _questions:
        messages = span.call.prompt.messages
        if messages and messages[-1].role == "user" and messages[-1].text:
            answered = dropwhile(lambda message: message.role != "assistant", reversed(messages))
            follows = next((message.text for message in answered if message.role == "user"), None)
            instructions = hash(tuple(one.text for one in messages if one.role == "system"))
            _questions[span] = Question(messages[-1].text, follows, instructions)
        elif span.ended is not None:  # Before that, its request may not be written yet.
            _questions[span] = None
    return _questions.get(span)


def users_words(first: Question, second: Question) -> Question | None:
    """If two calls are about one message, as when one classifies it, the one that has it bare."""
    if second.follows == first.text:
        return None
    other_purpose = first.instructions != second.instructions
    if first.text == second.text:
        in_conversation = first if first.follows and not second.follows else second
        return in_conversation if other_purpose else None
    bare, wrapped = sorted((first, second), key=lambda question: len(question.text))
    before, found, after = wrapped.text.rpartition(bare.text)
    quoted = (not before or _BEFORE_A_QUOTE.search(before[-20:])) and _AFTER_A_QUOTE.match(after)
    apart = not before[-1:].isalnum() and not after[:1].isalnum()
    return bare if found and (quoted or (other_purpose and apart)) else None


def _users_question(calls: list[Span]) -> str | None:
    best = question_of(calls[0]) if calls else None
    for other in filter(None, map(question_of, calls[1:_CALLS_COMPARED] if best else ())):
        best = (best and users_words(best, other)) or best
    return best.text if best else None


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
