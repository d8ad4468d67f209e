"""The timeline's filter: the spans that show or hold some words, and where they hold them.

The index has a long text only where it first came up. Here every span that holds it is found.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from unspool.catalog import contents
from unspool.catalog.base import Query
from unspool.catalog.contents import leaves_of, said
from unspool.catalog.matching import fold, plain_words, snippet, storable, terms_of
from unspool.model.runs import Run, Span
from unspool.views.inspector.outline import Row, outline

_SHOWN = "row"


class Sighting(TypedDict):
    """`part` is such as `input` or the kind of a note, and `text` a line around the word."""

    part: str
    text: str


class _Part(NamedTuple):
    """`kind` is that of the span or note. Its `words` find it only as whole words."""

    name: str
    kind: str
    texts: tuple[str, ...]
    words: tuple[str, ...] = ()


class SpanFinder:
    """Each distinct text is kept and searched once, however many spans hold it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._conversations = contents.Conversations()
        self._texts: dict[str, str] = {}
        rows = {row.id: row for row in outline(run, "")["rows"]}
        self._parts = {span.id: [*self._parts_of(span, rows)] for span in run.spans}
        self._folded = {text: _folded(text) for text in self._texts}

    def spans(self, query: Query) -> list[str]:
        """In the order of time."""
        found = {
            id: parts if query.kind is None else [p for p in parts if p.kind == query.kind]
            for id, parts in self._parts.items()
            if query.status in (None, self._run.by_id[id].status)
        }
        for term in _terms(query.text):
            holders = {text for text, folded in self._folded.items() if term in folded}
            found = {
                id: parts
                for id, parts in found.items()
                if any(term in part.words or not holders.isdisjoint(part.texts) for part in parts)
            }
        return [id for id, parts in found.items() if parts]

    def sighting(self, span: str, words: str) -> Sighting | None:
        """Where the span holds the longest of the words that its row does not show."""
        parts = self._parts.get(span, [])
        for term in sorted(_terms(words), key=len, reverse=True):
            holders = ((p, text) for p in parts for text in p.texts if term in self._folded[text])
            part, text = next(holders, (None, ""))
            if part and part.name != _SHOWN:
                return {"part": part.name, "text": snippet([term], _one_line(text))}
            if not part and (named := next((p for p in parts if term in p.words), None)):
                status = self._run.by_id[span].status
                if named.name != _SHOWN:
                    return {"part": "note", "text": named.kind}
                if term != f"{named.kind}s":
                    return {"part": "status", "text": status}
        return None

    def _parts_of(self, span: Span, rows: dict[str, Row]) -> Iterator[_Part]:
        origin = rows.get(span.origin or "") if span.origin != span.id else None
        shown = self._kept(_shown(rows[span.id], origin))
        yield _Part(_SHOWN, span.kind, shown, plain_words(span.kind, span.status, is_note=False))
        for name, value in self._held(span):
            if texts := self._kept(leaves_of(value)):
                yield _Part(name, span.kind, texts)
        for note in span.notes:
            if content := contents.note_content(note):
                name = "printed" if note.kind == "output" else note.kind
                texts = self._kept(leaves_of([*content]))
                yield _Part(name, note.kind, texts, plain_words(note.kind, "", is_note=True))

    def _held(self, span: Span) -> Iterator[tuple[str, object]]:
        origin = self._run.by_id.get(span.origin or "")
        passed_on = origin and origin is not span and str(origin.error) == str(span.error)
        if span.error and not passed_on:
            yield "error", [*contents.error_texts(span.error), span.error.traceback]
        if call := span.call:
            messages = call.prompt.messages
            # A chat's history would make a hit of every later call. A retry adds nothing to it.
            if call.counted:
                messages = self._conversations.added(span.agent, messages) or messages[-1:]
                yield "reply", said(call.reply.messages)
                yield "prompt", said(messages)
            yield "model", call.model
        else:
            yield "output", span.output
            yield "input", span.input
        yield "name", span.name
        yield "metadata", contents.searched_attrs(span)

    def _kept(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._texts.setdefault(text, text) for text in texts)


def _shown(row: Row, origin: Row | None) -> Iterator[str]:
    is_cause = row.origin == row.id
    line = row.error if is_cause and row.error else row.preview
    yield " ".join([row.kind, row.name, *(row.marks or ()), line or ""])
    yield from [f"from {origin.name}"] if origin else []
    yield from (text for _, text in row.texts or ())


def _one_line(text: str) -> str:
    return " ".join(storable(text).split())


def _straight(text: str) -> str:
    return text.replace("“", '"').replace("”", '"').replace("„", '"')


def _folded(text: str) -> str:
    return fold(_straight(_one_line(text)))


def _terms(words: str) -> list[str]:
    return terms_of(_straight(words))
