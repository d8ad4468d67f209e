"""A run as the judge reads it: every message once, and no id, time or name of a model."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from unspool.analysis.asking import asked
from unspool.evals.outcome import Outcome
from unspool.model.messages import Message
from unspool.model.runs import Span
from unspool.model.text import as_text, plural
from unspool.model.wording import without_blobs

# About 100,000 tokens, which today's models have room for.
MAX_CHARS = 300_000
_SHORTEST_CUT = 200
Event = dict[str, str]


def transcript_of(outcome: Outcome) -> tuple[dict[str, Any], str]:
    """With what it leaves out, in words."""
    reader = _Reader()
    events = [event for root in outcome.roots for event in reader.events_in(root, outcome)]
    instructions = [{"system": text} for text in reader.instructions]
    ending = [{"answer": outcome.answer or ""}]
    left_out = _shorten([*instructions, *events, *ending])
    if reader.media:
        left_out.append(f"{plural(reader.media, 'picture')} or other media")
    record = {
        "instructions": [each["system"] for each in instructions],
        "events": events,
        "final_answer": ending[0]["answer"],
    }
    return record, " and ".join(left_out)


class _Reader:
    def __init__(self) -> None:
        self.instructions: dict[str, None] = {}
        self.media = 0
        self._seen: set[tuple[Any, ...]] = set()

    def events_in(self, root: Span, outcome: Outcome) -> Iterator[Event]:
        question = asked(root) if root.kind in ("agent", "workflow") else None
        events = []
        for span in (span for span in root.walk() if span in outcome.counted):
            if span.kind in ("tool", "retrieval"):
                result = f"failed with {span.error}" if span.error else span.output
                call = {"arguments": self._text(span.input), "result": self._text(result)}
                events.append({"tool": span.name, **call})
            elif span.call and span.call.counted:
                events += self._new_in(span.call.prompt.messages)
                reply = span.call.reply
                self._seen |= {("call", part.id) for part in reply.tool_calls}
                self._seen.add(("assistant", reply.text))
                events += [{"assistant": reply.text}] if reply.text else []
        if question and not any(question in event.get("user", "") for event in events):
            yield {"user": question}
        yield from events

    def _new_in(self, messages: list[Message]) -> Iterator[Event]:
        """A prompt repeats the conversation, and may begin with one from before the run."""
        said: dict[str, int] = {}
        for message in messages:
            text = message.text
            if message.role == "system":
                self.instructions[text] = None
                continue
            said[text] = said.get(text, 0) + 1  # A user may well say "yes" twice.
            media = tuple(p.url for p in message.parts if p.is_media)
            key = ("assistant", text) if message.role == "assistant" else (text, said[text], media)
            if key not in self._seen:
                self._seen.add(key)
                self.media += len(media)
                yield from [{message.role: self._text(text)}] if text else []
            for part in message.parts:
                is_earlier = ("call", part.id) not in self._seen
                if is_earlier and (part.type, part.id) not in self._seen:
                    self._seen.add((part.type, part.id))
                    if part.type == "tool_call":
                        yield {"tool": str(part.name), "arguments": self._text(part.arguments)}
                    elif part.type == "tool_result":
                        yield {"result": self._text(part.text)}

    def _text(self, value: Any) -> str:
        text = as_text(value)
        words = without_blobs(text)
        self.media += words != text
        return words


def _shorten(events: list[Event]) -> list[str]:
    """Cuts the middle out of the longest texts, and out of tools' results before any message."""
    left_out = []
    for noun, is_result in (("tool result", True), ("message", False)):
        over = sum(len(text) for event in events for text in event.values()) - MAX_CHARS
        places = [(e, name) for e in events for name in e if (name == "result") == is_result]
        room = _room([len(event[name]) for event, name in places], over)
        long = [(event, name) for event, name in places if over > 0 and len(event[name]) > room]
        cut = sum(len(event[name]) - room for event, name in long)
        for event, name in long:
            event[name] = f"{event[name][: room // 2]}…{event[name][-(room // 2 - 1) :]}"
        left_out += [f"{cut:,} characters in the middle of {plural(len(long), noun)}"] * bool(long)
    return left_out


def _room(lengths: list[int], over: int) -> int:
    """The greatest length to which the texts can be cut in order to save that much."""
    longest, saved = sorted([*lengths, 0], reverse=True), 0
    for count, (length, following) in enumerate(pairwise(longest), 1):
        if saved + (length - following) * count >= over:
            return max(_SHORTEST_CUT, length + (saved - over) // count)
        saved += (length - following) * count
    return _SHORTEST_CUT
