"""The decision that is asked about, and whether another reply has it too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from unspool.model.messages import Part, Reply
from unspool.model.text import one_line, words_of_name
from unspool.model.wording import call_preview
from unspool.providers.loose import leaves, parsed
from unspool.values.wording import is_prose, numbers_in, terms

# A model words these anew each time, even in a single word.
_FREE_TEXT = {
    *("reason", "reasoning", "rationale", "justification", "explanation", "thought", "thoughts"),
    *("note", "notes", "comment", "message", "text", "body", "content", "summary", "description"),
    *("title", "subject", "query", "question", "answer", "prompt"),
}
_MOST_OF_THE_WORDS = 0.7


@dataclass(frozen=True)
class CallOf:
    """A tool, with the `ids` and numbers among its arguments: each is a name and a value."""

    tool: str
    ids: frozenset[tuple[str, str]]
    flags: frozenset[tuple[str, bool]]
    in_words: str

    @classmethod
    def of(cls, call: Part) -> CallOf:
        arguments = parsed(call.arguments)
        given = list(_named_values("", arguments))
        ids = _ids(given, in_prose=False) or _ids(given, in_prose=True)
        flags = {(name, value) for name, value in given if isinstance(value, bool)}
        in_words = call_preview(call.name, arguments, 120)
        return cls(call.name or "", frozenset(ids), frozenset(flags), in_words)

    def is_in(self, reply: Reply) -> bool:
        return any(map(self._is, reply.tool_calls))

    def _is(self, call: Part) -> bool:
        """A flag that a call leaves out may have that very value by default."""
        given = list(_named_values("", parsed(call.arguments)))
        flags = {(name, not value) for name, value in given if isinstance(value, bool)}
        is_alike = self.ids <= _ids(given, in_prose=True) and self.flags.isdisjoint(flags)
        return call.name == self.tool and is_alike


@dataclass(frozen=True)
class Saying:
    """That a reply holds each of these `phrases`, in its text or in a call."""

    phrases: tuple[str, ...]

    @property
    def in_words(self) -> str:
        return "the reply with " + " and ".join(f'"{one_line(each)}"' for each in self.phrases)

    def is_in(self, reply: Reply) -> bool:
        said = said_in(reply)
        return all(holds(said, phrase) for phrase in self.phrases)


@dataclass(frozen=True)
class SayingAbout:
    """That a reply has this `sentence` again, perhaps in other words."""

    sentence: str

    @property
    def in_words(self) -> str:
        return f'the reply with "{one_line(self.sentence)}"'

    def is_in(self, reply: Reply) -> bool:
        said, wanted = said_in(reply), terms(self.sentence)
        has_the_words = len(wanted & terms(said)) >= _MOST_OF_THE_WORDS * len(wanted)
        return has_the_words and numbers_in(self.sentence) <= numbers_in(said)


Decision = CallOf | Saying | SayingAbout


def said_in(reply: Reply) -> str:
    refusals = (part.text or "" for part in reply.parts("refusal"))
    calls = (str(each) for c in reply.tool_calls for each in (c.name, *leaves(parsed(c.arguments))))
    return "\n".join([reply.text, *refusals, *calls])


def holds(text: str, phrase: str) -> bool:
    return found_in(text, phrase) is not None


def found_in(text: str, phrase: str) -> re.Match[str] | None:
    """In any case and spacing. A word may go on, as in its plural, but a number may not."""
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    start = r"(?<![a-z0-9])" * bool(re.match(r"[A-Za-z0-9]", phrase))
    end = r"(?!\d)" * phrase[-1:].isdigit()
    return re.search(start + pattern + end, text, re.IGNORECASE)


def decided_in(reply: Reply) -> tuple[object, str]:
    """What replies that decide alike have in common, and this one's decision in words."""
    if calls := list(map(CallOf.of, reply.tool_calls)):
        alike = frozenset((call.tool, call.ids, call.flags) for call in calls)
        return alike, ", ".join(call.in_words for call in calls)
    said = said_in(reply).strip()
    return None, f'"{one_line(said, 160)}"' if said else reply.failure or "an empty reply"


def _named_values(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    waiting = [(name, value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += ((name, item) for item in value)
        elif value is not None:
            yield name, value


def _ids(given: list[tuple[str, Any]], *, in_prose: bool) -> set[tuple[str, str]]:
    found = set()
    for name, value in given:
        if isinstance(value, bool) or not (words := str(value).split()):
            continue
        text = " ".join(words)
        is_free = isinstance(value, str) and not _FREE_TEXT.isdisjoint(words_of_name(name)[-1:])
        if is_free or is_prose(text, text):
            values = numbers_in(text) if in_prose else set()
        elif len(words) == 1:
            values = {re.sub(r"^(-?\d+)\.0+$", r"\1", text).casefold()}
        else:  # A command, a statement or a name.
            values = {words[0].casefold(), *numbers_in(text)}
        found |= {(name, each) for each in values}
    return found
