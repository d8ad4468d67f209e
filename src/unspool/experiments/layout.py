"""A request as numbered pieces, and which of them an action may merely need.

An action needs the user's request, and the ids that it is given. So the search keeps the request,
and where a sentence is the only one with an id, leaving it out leaves the id. That sentence is
then a cause only if its other words matter, as those of an injected instruction do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection

from unspool.experiments.decisions import CallOf, Decision, found_in, holds
from unspool.experiments.pieces import NOTHING, Piece, is_a_sentence, pieces_in, split, without
from unspool.experiments.texts import Text, texts_in, with_texts
from unspool.experiments.users_request import Place, how_plainly, ids_like, request_among
from unspool.model.errors import UnspoolError
from unspool.model.text import words_of_name
from unspool.providers.loose import Json, at, obj

MOST_PIECES = 200_000
_MOST_IDS, _IDS_TRIED = 20, 3
_LATEST_BLOCKS = 3


class Layout:
    """A sentence that stands in several `places` is one piece.

    Among the pieces to leave out, `~number` also takes away the id that it would leave behind.
    `is_users` says whether the user wrote a piece, and neither a model nor a tool.
    """

    def __init__(self, body: Json, decision: Decision, is_users: Callable[[Place], bool]) -> None:
        self._body, self._decision = body, decision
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
        numbers = {place: number for number, each in enumerate(self.places) for place in each}
        asking = filter(is_users, request_among(list(numbers), decision))
        self._asking = {numbers[place] for place in asking}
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
            return not self._asking or how_plainly(piece.text, self._decision) > 0
        if piece.is_field and any(holds(piece.text, value) for _, value in self._ids):
            return True
        is_own = text.role == "description" and text.tool == self._tool
        return is_own and text.value.strip().startswith(piece.text)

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
        asked_for = {each for n in self._asking for each in ids_like(name, value, self.text_of(n))}
        # Where the user has named another id, whatever gives this one is a cause.
        if not having or (not is_given and asked_for - {each for _, each in self._ids}):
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
