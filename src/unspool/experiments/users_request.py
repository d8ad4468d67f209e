"""Guess which sentence is the user's request. No experiment can tell that from any other cause."""

from __future__ import annotations

import re
from typing import NamedTuple

from unspool.experiments.decisions import CallOf, Decision, Saying, holds
from unspool.experiments.pieces import Piece
from unspool.experiments.texts import Text
from unspool.model.text import words_of_name
from unspool.values.wording import terms

_IDS_LOOKED_FOR = 3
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


def request_among(places: list[Place], decision: Decision) -> list[Place]:
    """The user's sentence that asks for it most plainly, and a last one such as "Yes"."""
    if not (said := [place for place in places if place.text.role == "user"]):
        return []
    said.sort(key=lambda place: place.text.path[1:2])
    last = said[-1].text
    in_last = [place for place in said if place.text.path[:2] == last.path[:2]]
    ranks = {place: how_plainly(place.piece.text, decision) for place in reversed(said)}
    chosen = [best] if ranks[best := max(ranks, key=ranks.__getitem__)] else []
    is_short = len(last.value.split()) <= _WORDS_OF_A_YES
    return chosen + in_last if len(in_last) == 1 and (is_short or not chosen) else chosen


def how_plainly(sentence: str, decision: Decision) -> int:
    """0 if it does not ask at all."""
    if _INJECTED.search(sentence):
        return 0
    asks = 4 * bool(_ASKS.search(sentence)) + sentence.endswith(("?", "？"))
    if not isinstance(decision, CallOf):  # One that has the reply's words may well be their cause.
        phrases = decision.phrases if isinstance(decision, Saying) else ()
        return min(asks, 1) if any(holds(sentence, phrase) for phrase in phrases) else asks
    verb = "".join(words_of_name(decision.tool)[:1])
    asks = asks or 4 * bool(re.match(rf"(?i){verb} (?:my|me|it|this|the)\b", sentence))
    asks += 6 * any(holds(sentence, value) for _, value in decision.ids[:_IDS_LOOKED_FOR])
    return asks and asks + 4 * (not terms(verb).isdisjoint(terms(sentence)))


def ids_like(name: str, value: str, sentence: str) -> set[str]:
    """Such as the 7 of "order 7" for an `order_id`, or any e-mail address for one."""
    words = words_of_name(name)
    if "@" in value:
        return set(re.findall(r"(?<!\S)[^\s@]++@\S*\w", sentence.casefold()))
    if words and any(map(str.isdigit, value)):
        return set(re.findall(rf"\b{words[0]}\W+(\w*\d\w*)", sentence.casefold()))
    return set()
