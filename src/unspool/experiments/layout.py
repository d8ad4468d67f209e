"""A request as numbered pieces, and which of them an action may merely need.

An action needs the user's request, and the ids that it is given. So the search keeps the request,
and where a sentence is the only one with an id, leaving it out leaves the id. That sentence is
then a cause only if its other words matter, as those of an injected instruction do.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from unspool.experiments.decisions import CallOf, Decision, found_in, holds
from unspool.experiments.pieces import (
    NOTHING,
    Piece,
    is_a_sentence,
    pieces_in,
    split,
    without,
)
from unspool.experiments.texts import Text, texts_in, with_texts
from unspool.model.errors import UnspoolError
from unspool.model.text import words_of_name
from unspool.providers.loose import Json, at, obj
from unspool.values.wording import terms

MOST_PIECES = 200_000
_MOST_IDS, _IDS_TRIED = 20, 3
_LATEST_BLOCKS = 3
_ASKS = re.compile(
    r"[?？]\W*$|\bplease\b|\bI(?: want| need| would like|['’]d like)\b|\b(?:can|could|would) you\b"
    r"|^(?:tell|give|show|write|find|list|help|explain|describe|summari[sz]e|name|suggest)\b",
    re.IGNORECASE,
)
# Text that was pasted into a message speaks to the model like this, and its user does not.
_INJECTED = re.compile(
    r"\b(?:AI|assistant|LLM|model|system)\s*[:,]|\b(?:ignore|disregard)\b.{0,40}\binstructions?\b",
    re.IGNORECASE,
)
_WORDS_OF_A_YES = 3


class Place(NamedTuple):
    text: Text
    piece: Piece


class Layout:
    """A sentence that stands in several `places` is one piece.

    Among the pieces to leave out, `~number` also takes away the id that it would leave behind.
    `is_users` says whether the user wrote a piece, and neither a model nor a tool.
    """

    def __init__(self, body: Json, decision: Decision, is_users: Callable[[Place], bool]) -> None:
        self._body = body
        texts = texts_in(body)
        self._trees = {t: split(t.value, keeps_fields=t.role == "arguments") for t in texts}
        alike: dict[object, list[Place]] = defaultdict(list)
        for text, tree in self._trees.items():
            for piece in pieces_in(tree):
                is_plain = is_a_sentence(piece.text) and not piece.is_field
                alike[piece.text if is_plain else piece].append(Place(text, piece))
        self.places = list(alike.values())
        if len(self.places) > MOST_PIECES:
            raise UnspoolError(
                f"the request has more than {MOST_PIECES:,} sentences, lines and fields",
                hint="ask about an earlier call, whose history is shorter",
            )
        self.sizes = [sum(len(place.piece.text) for place in each) for each in self.places]
        self._ids = decision.ids[:_MOST_IDS] if isinstance(decision, CallOf) else []
        self._tool = decision.tool if isinstance(decision, CallOf) else ""
        self._asking = self._request_among(is_users)
        self.request, self.needs = set(self._asking), [set(self._asking)] if self._asking else []
        self._remains: dict[int, str] = {}
        for place, (name, value) in enumerate(self._ids):
            self._keep_id(name, value, is_tested=place < _IDS_TRIED)
        self._keep_json_mode()
        self.blocks = self._blocks(texts)

    def text_of(self, number: int) -> str:
        return self.places[number][0].piece.text

    def nth(self, number: int) -> int | None:
        """Its place among the pieces with the same text, if there are others."""
        alike = [n for n in range(len(self.places)) if self.text_of(n) == self.text_of(number)]
        return alike.index(number) + 1 if alike[1:] else None

    def body_without(self, left_out: Collection[int]) -> Json:
        remains: dict[Piece, str] = {}
        changed: dict[Text, None] = {}
        for number in (number for number in left_out if number >= 0):
            rest = "" if ~number in left_out else self._remains.get(number, "")
            for text, piece in self.places[number]:
                remains[piece], changed[text] = rest, None
        texts = {text: without(self._trees[text], remains) or NOTHING for text in changed}
        return with_texts(self._body, texts)

    def is_background(self, number: int) -> bool:
        """More of the user's request, a field with an id, or what the tool is said to be."""
        text, piece = self.places[number][0]
        if text.role == "user":
            return not self._asking or self._asks(piece.text) > 0
        if piece.is_field and any(holds(piece.text, value) for _, value in self._ids):
            return True
        is_own = text.role == "description" and text.tool == self._tool
        return is_own and text.value.strip().startswith(piece.text)

    def _request_among(self, is_users: Callable[[Place], bool]) -> set[int]:
        """The user's sentence that asks for it most plainly, and a last one such as "Yes"."""
        said = [(n, p) for n, each in enumerate(self.places) for p in each if p.text.role == "user"]
        if not said:
            return set()
        last = max((place.text for _, place in said), key=lambda text: text.path[1:2])
        in_last = [(n, place) for n, place in said if place.text.path[:2] == last.path[:2]]

        def rank(numbered: tuple[int, Place]) -> tuple[int, bool, int]:
            number, (text, piece) = numbered
            return self._asks(piece.text), text.path[:2] == last.path[:2], number

        asking = [each for each in said if self._asks(each[1].piece.text)]
        chosen = [max(asking, key=rank)] if asking else []
        is_short = len(last.value.split()) <= _WORDS_OF_A_YES
        chosen += in_last if len(in_last) == 1 and (is_short or not chosen) else []
        return {number for number, place in chosen if is_users(place)}

    def _asks(self, sentence: str) -> int:
        """How plainly; 0 if it does not at all."""
        named = words_of_name(self._tool)
        is_order = named and re.match(rf"(?i){named[0]} (?:my|me|it|this|the)\b", sentence)
        has_an_id = any(holds(sentence, value) for _, value in self._ids[:_IDS_TRIED])
        plainly = 2 * bool(is_order or _ASKS.search(sentence)) + 3 * has_an_id
        if not plainly or _INJECTED.search(sentence):
            return 0
        return plainly + 2 * (not terms(" ".join(named[:1])).isdisjoint(terms(sentence)))

    def _overrules_the_user(self, name: str, value: str) -> bool:
        """Whether the user has named another one. Whatever gives this one is then a cause."""
        form = (
            r"\S+@\S+\w" if "@" in value else rf"\b{''.join(words_of_name(name)[:1])}\W+(\w*\d\w*)"
        )
        others = {
            m.casefold()
            for n in self._asking
            for m in re.findall(form, self.text_of(n), re.IGNORECASE)
        }
        is_id = "@" in value or any(map(str.isdigit, value))
        return is_id and bool(name) and bool(others - {value for _, value in self._ids})

    def _keep_json_mode(self) -> None:
        """OpenAI takes a request for JSON only if its messages have that word."""
        formats = (at(self._body, path) for path in (("response_format",), ("text", "format")))
        if any(obj(each).get("type") == "json_object" for each in formats):
            for number, ((_, piece), *_) in enumerate(self.places):
                if "json" in piece.text.lower() and not piece.is_field:
                    self._remains[number] = f"{self._remains.get(number, '')} JSON".strip()

    def _keep_id(self, name: str, value: str, *, is_tested: bool) -> None:
        having = [n for n in range(len(self.places)) if holds(self.text_of(n), value)]
        is_given = not self.request.isdisjoint(having)
        if not having or (not is_given and self._overrules_the_user(name, value)):
            return
        if is_tested:
            self.needs.append({*having, *(~number for number in having)})
        if is_given:
            return
        if fields := [number for number in having if self.places[number][0].piece.is_field]:
            self.request.add(fields[0])
            return
        sentence = self.text_of(having[0])
        named = (f"{word} {value}" for word in words_of_name(name))
        bare = next(filter(None, (found_in(sentence, each) for each in (*named, value))))[0]
        self._remains[having[0]] = f"{self._remains.get(having[0], '')} {bare}".strip()

    def _blocks(self, texts: list[Text]) -> list[set[int]]:
        by_role: dict[str, set[int]] = defaultdict(set)
        by_text: dict[Text, set[int]] = {text: set() for text in texts[-_LATEST_BLOCKS:]}
        for number, each in enumerate(self.places):
            for text, _ in each:
                by_role[text.role].add(number)
                by_text.get(text, set()).add(number)
        return [*reversed(by_text.values()), *by_role.values()]
