"""The decision that is asked about, and whether another reply has it too."""

from __future__ import annotations

import re
from dataclasses import dataclass

from unspool.experiments.arguments import Gist, fits, gist_of, hashable, ids_in
from unspool.model.messages import Part, Reply
from unspool.model.text import one_line
from unspool.model.wording import call_preview, quoted
from unspool.providers.loose import leaves, parsed
from unspool.values.wording import numbers_in, terms

_MOST_OF_THE_WORDS = 0.7


@dataclass(frozen=True)
class CallOf:
    """A tool, with the `gist` of its arguments. `in_words` has … for one that may vary."""

    tool: str
    gist: Gist
    in_words: str

    @classmethod
    def of(cls, call: Part) -> CallOf:
        shown = given = parsed(call.arguments)
        if isinstance(gist := gist_of(given), dict) and isinstance(given, dict):
            shown = {name: value if name in gist else "…" for name, value in given.items()}
        return cls(call.name or "", gist, call_preview(call.name, shown, 120))

    @property
    def ids(self) -> list[tuple[str, str]]:
        return list(ids_in(self.gist))

    def is_in(self, reply: Reply) -> bool:
        calls = (call for call in reply.tool_calls if call.name == self.tool)
        return any(fits(self.gist, parsed(call.arguments)) for call in calls)


@dataclass(frozen=True)
class Saying:
    """That a reply holds each of these `phrases`, in its text or in a call."""

    phrases: tuple[str, ...]

    @property
    def in_words(self) -> str:
        return "the reply with " + " and ".join(quoted(each) for each in self.phrases)

    def is_in(self, reply: Reply) -> bool:
        said = said_in(reply)
        return all(holds(said, phrase) for phrase in self.phrases)


@dataclass(frozen=True)
class SayingAbout:
    """That a reply has this `sentence` again, perhaps in other words."""

    sentence: str

    @property
    def in_words(self) -> str:
        return f"the reply with {quoted(self.sentence)}"

    def is_in(self, reply: Reply) -> bool:
        said, wanted = said_in(reply), terms(self.sentence)
        has_the_words = len(wanted & terms(said)) >= _MOST_OF_THE_WORDS * len(wanted)
        return has_the_words and numbers_in(self.sentence) <= numbers_in(said)


Decision = CallOf | Saying | SayingAbout


def said_in(reply: Reply) -> str:
    refusals = (part.text or "" for part in reply.parts("refusal"))
    calls = (str(each) for c in reply.tool_calls for each in (c.name, *leaves(parsed(c.arguments))))
    return "\n".join([reply.joined_text, *refusals, *calls])


def holds(text: str, phrase: str) -> bool:
    return found_in(text, phrase) is not None


def found_in(text: str, phrase: str) -> re.Match[str] | None:
    """In any case and spacing. A word may go on, as in its plural, but a number may not."""
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", phrase)))
    start = r"(?<![a-z0-9])" * bool(re.match(r"[A-Za-z0-9]", phrase))
    end = r"(?!\d)" * phrase[-1:].isdigit()
    return re.search(start + pattern + end, text, re.IGNORECASE)


def decided_in(reply: Reply) -> tuple[object, str]:
    """What replies that decide alike have in common, and this one's decision in words."""
    if calls := list(map(CallOf.of, reply.tool_calls)):
        alike = frozenset((call.tool, hashable(call.gist)) for call in calls)
        return alike, ", ".join(call.in_words for call in calls)
    said = said_in(reply).strip()
    return None, f'"{one_line(said, 160)}"' if said else reply.failure or "an empty reply"
