"""Split a text into sentences, lines and JSON fields, and put it together without some of them.

What is left keeps its bytes, and JSON stays JSON. A dict as Python prints it counts as JSON.
"""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

# No API takes an empty text.
NOTHING = "..."
_DEEPEST = 40
_WORDS_IN_A_SENTENCE = 3
# Of sentences, also in Hindi, Arabic and Urdu; and in Chinese and Japanese.
_ENDS, _ENDS_WITH_NO_SPACE = ".!?…\u0964\u061f\u06d4", "。！？"
_ABBREVIATIONS = ("e.g", "i.e", "vs", "Mr", "Mrs", "Ms", "Dr", "St", "No", "Inc", "approx", "z.B")
_NO_ABBREVIATION = "".join(rf"(?<!\b{re.escape(each)}\.)" for each in _ABBREVIATIONS)
_GAP = re.compile(
    rf"""(?:(?<=[{_ENDS}])|(?<=[{_ENDS}]["'”’)*])) {_NO_ABBREVIATION} (?<!^\d\.)(?<!^\d\d\.) \s++
    | (?<=[{_ENDS_WITH_NO_SPACE}])(?![{_ENDS_WITH_NO_SPACE}」』）])\s*+
    | (?<=>)[ ]*+(?=<\w)
    # The end of a line, unless a sentence was only wrapped there.
    | (?!(?<=[a-z,])\r?\n[ \t]*+[a-z][^\n.!?]{{0,200}}+[.!?](?:\s|$)) (?:\r|(?<!\r)\n)\s*+""",
    re.VERBOSE | re.MULTILINE,
)
# Pydantic prints a model as `id=7 name='Ada'`.
_PRINTED_FIELD = re.compile(r"\w{1,60}=.+?(?= \w{1,60}=|$)")
_OBJECT = re.compile(r"[A-Z]\w{0,60}\((?=\w{1,60}=)")  # As in `Document(page_content='…')`.
_JSON_START = re.compile(
    rf"""(?<![^\s:=>,\[])(?:[\[{{](?=\s*+["'{{\[]|{_OBJECT.pattern})|{_OBJECT.pattern})"""
)
_OPENING_TAGS, _CLOSING_TAGS = (
    re.compile(r"(?:<\w[^<>\n]{0,200}>){1,5}"),
    re.compile(r"(?:</\w{1,60}>){1,5}$"),
)
_SPACE = re.compile(r"\s*")
_STRING = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""", re.DOTALL)
_BARE = re.compile(r"[\w.+-]++(?:\([^()\n]*\))?")
_KEY = re.compile(rf"(?:{_STRING.pattern}|{_BARE.pattern})\s*[:=]\s*", re.DOTALL)
_WORD = re.compile(r"\w")


@dataclass(eq=False, slots=True)
class Piece:
    text: str
    is_field: bool = False

    @property
    def noun(self) -> str:
        is_ended = self.text.rstrip("\"'”’)*").endswith((*_ENDS, *_ENDS_WITH_NO_SPACE))
        return "field" if self.is_field else "sentence" if is_ended else "line"


@dataclass(eq=False, slots=True)
class Group:
    """`gaps` lie between the `parts`. Once all of those are gone, so is the group, unless it has
    something to be when `empty`. `quote` makes the whole a string of the JSON around it.
    """

    text: str
    before: str
    parts: list[Node]
    gaps: list[str]
    after: str
    empty: str | None = None
    quote: Callable[[str], str] = str


# A text that is no piece is always kept.
Node = Piece | Group | str


class _NoJsonError(Exception):
    pass


def split(text: str, *, keeps_fields: bool = False) -> Node:
    """With `keeps_fields`, as for a call's arguments, only the sentences in JSON are pieces."""
    whole = _Splitter(text, keeps_fields, 0).whole()
    if isinstance(whole, Group):
        only = whole.parts[0] if len(whole.parts) == 1 else None
        is_json = isinstance(only, Group) and only.text[0] in "[{"
        whole.empty = text.strip()[0] + text.strip()[-1] if is_json else NOTHING
    return whole


def pieces_in(node: Node) -> Iterator[Piece]:
    if isinstance(node, Piece):
        yield node
    elif isinstance(node, Group):
        for part in node.parts:
            yield from pieces_in(part)


def without(node: Node, left_out: Mapping[Piece, str]) -> str | None:
    """`left_out` has what remains of each such piece, which is mostly nothing."""
    if isinstance(node, str):
        return node
    if isinstance(node, Piece):
        return left_out.get(node, node.text) or None
    texts = [without(part, left_out) for part in node.parts]
    if all(text is _text_of(part) for text, part in zip(texts, node.parts, strict=True)):
        return node.text
    kept = [at for at, text in enumerate(texts) if text is not None]
    if not kept:
        return None if node.empty is None else node.quote(node.empty)
    joined = [node.before, texts[kept[0]] or ""]
    for earlier, at in pairwise(kept):
        joined += (max(node.gaps[earlier:at], key=lambda gap: gap.count("\n")), texts[at] or "")
    return node.quote("".join([*joined, node.after]))


def _text_of(node: Node) -> str:
    return node if isinstance(node, str) else node.text


class _Splitter:
    def __init__(self, text: str, keeps_fields: bool, depth: int) -> None:
        self._text, self._keeps_fields, self._depth = text, keeps_fields, depth

    def whole(self) -> Node:
        found: list[tuple[int, Node]] = []
        done = 0
        for opening in _JSON_START.finditer(self._text):
            if opening.start() < done:
                continue
            try:
                node = self._value(opening.start(), opening.start(), self._depth)
            except _NoJsonError:
                continue
            found += [*self._sentences(done, opening.start()), (opening.start(), node)]
            done = opening.start() + len(_text_of(node))
        found += self._sentences(done, len(self._text))
        return self._group(0, found, len(self._text)) if found else self._text

    def _sentences(self, start: int, end: int) -> Iterator[tuple[int, Node]]:
        gaps = [gap.span() for gap in _GAP.finditer(self._text, start, end)]
        for (_, begins), (ends, _) in pairwise([(0, start), *gaps, (end, 0)]):
            raw = self._text[begins:ends]
            if text := raw.strip():
                yield from _pieces_of(text, begins + raw.index(text[0]))

    def _group(self, start: int, found: list[tuple[int, Node]], end: int) -> Group:
        text, ends = self._text, [at + len(_text_of(node)) for at, node in found]
        gaps = [text[ended:at] for ended, (at, _) in zip(ends, found[1:], strict=False)]
        parts = [node for _, node in found]
        return Group(text[start:end], text[start : found[0][0]], parts, gaps, text[ends[-1] : end])

    def _value(self, field: int, start: int, depth: int) -> Node:
        """The value at `start`, with its key if that begins at `field`."""
        if depth > _DEEPEST:
            raise _NoJsonError
        printed = _OBJECT.match(self._text, start)
        if printed or self._text.startswith(("{", "["), start):
            items, end = self._items(printed.end() - 1 if printed else start, depth)
            return self._group(field, items, end) if items else self._field(field, end)
        if not (found := _STRING.match(self._text, start) or _BARE.match(self._text, start)):
            raise _NoJsonError
        if prose := self._prose(found[0], depth):
            return self._group(field, [(start, prose)], found.end())
        return self._field(field, found.end())

    def _items(self, start: int, depth: int) -> tuple[list[tuple[int, Node]], int]:
        text, items = self._text, []
        closing, at = "}])"["{[(".index(text[start])], self._past_space(start + 1)
        while not text.startswith(closing, at):
            key = _KEY.match(text, at) if closing != "]" else None
            items.append((at, node := self._value(at, key.end() if key else at, depth + 1)))
            at = self._past_space(at + len(_text_of(node)))
            if text.startswith(",", at):
                at = self._past_space(at + 1)
            elif not text.startswith(closing, at):
                raise _NoJsonError
        return items, at + 1

    def _past_space(self, at: int) -> int:
        found = _SPACE.match(self._text, at)
        return found.end() if found else at

    def _field(self, start: int, end: int) -> Node:
        text = self._text[start:end]
        return text if self._keeps_fields else Piece(text, is_field=True)

    def _prose(self, literal: str, depth: int) -> Group | None:
        """The sentences of a string, unless it is only a name or a label."""
        if literal[0] not in "\"'" or (text := _unquoted(literal)) is None:
            return None
        inner = _Splitter(text, self._keeps_fields, depth + 1).whole()
        if not isinstance(inner, Group):
            return None
        is_sentence = is_a_sentence(text) or len(inner.parts) > 1
        if not (is_sentence or isinstance(inner.parts[0], Group)):
            return None
        inner.text, inner.empty = literal, NOTHING if self._keeps_fields else None
        is_ascii = literal.isascii()
        inner.quote = repr if literal[0] == "'" else lambda s: json.dumps(s, ensure_ascii=is_ascii)
        return inner


def _pieces_of(text: str, start: int) -> Iterator[tuple[int, Node]]:
    """Of one sentence or line. The tags around it stay, but for those with attributes."""
    if _PRINTED_FIELD.match(text) and "\n" not in text:
        for field in _PRINTED_FIELD.finditer(text):
            yield start + field.start(), Piece(field[0], not is_a_sentence(field[0]))
        return
    opening, closing = (
        _OPENING_TAGS.match(text),
        _CLOSING_TAGS.search(text, max(0, len(text) - 400)),
    )
    begins, ends = opening.end() if opening else 0, closing.start() if closing else len(text)
    inner = text[begins:ends]
    tags = Piece(text[:begins], is_field=True) if " " in text[:begins] else text[:begins]
    parts = (0, tags), (begins, Piece(inner) if _WORD.search(inner) else inner), (ends, text[ends:])
    yield from ((start + at, part) for at, part in parts if part)


def is_a_sentence(text: str) -> bool:
    return text.count(" ") + 1 >= _WORDS_IN_A_SENTENCE or text.endswith(tuple(_ENDS_WITH_NO_SPACE))


def _unquoted(literal: str) -> str | None:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        if literal[0] == '"':
            return str(json.loads(literal, strict=False))
        with warnings.catch_warnings(action="ignore"):  # Of an escape that Python does not know.
            return str(ast.literal_eval(literal))
    except (ValueError, SyntaxError):
        return None
