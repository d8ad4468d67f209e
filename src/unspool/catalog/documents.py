"""A run as the texts that a search looks through: one for each span, each note and the run.

A conversation or a state comes back whole at every turn. Only what is new in it is kept, so the
texts grow as the run's own content does, and a search finds the span where something first came up.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from unspool.analysis.file_changes import shown_change
from unspool.catalog.base import Hit, Query
from unspool.catalog.matching import fold, matches, plain_words, snippet, storable, terms_of
from unspool.model.keys import Attr
from unspool.model.messages import Message
from unspool.model.runs import ErrorInfo, Note, Run, Span
from unspool.model.wording import without_blobs

MAX_CHARS = 8_000_000
CALLS = ("model", "tool", "retrieval")
_ALWAYS_WHOLE = 2000
_PASSAGES = re.compile(r".{1,500}\S{0,200}")
_SEARCHED_ATTRS = (
    Attr.INSTRUCTIONS,
    Attr.FROM,
    Attr.TO,
    Attr.SERVER,
    Attr.CALL_ID,
    Attr.TRACE_ID,
    Attr.GROUP,
    Attr.STDIN,
)


class Document(NamedTuple):
    """`status` is that of the span, also for a note."""

    span: str | None
    row: int | None
    kind: str
    name: str
    status: str
    is_note: bool
    time: float
    text: str


def documents(run: Run) -> Iterator[Document]:
    """In time order, so that a growing run mostly adds to the end; the run's own comes last."""
    texts = _texts_of(run)
    moments: list[tuple[float, Span | Note]] = [(span.started, span) for span in run.spans]
    moments += [(note.time, note) for note in run.all_notes() if note in texts]
    for time, item in sorted(moments, key=lambda moment: moment[0]):
        if isinstance(item, Span):
            yield _document(item, item.kind, False, time, texts[item])
        else:
            yield _document(
                run.by_id.get(item.span or "") or run, item.kind, True, time, texts[item]
            )
    about = [run.name, *_error(run.error), *run.groups, *_leaves(run.meta)]
    yield _document(run, "run", False, run.started, about)


def search_run(run: Run, query: Query) -> list[Hit]:
    """Search one run with no index, so that it need not be in a store."""
    return list(islice(hits_in(run.id, run.name, documents(run), query), query.limit))


def hits_in(run: str, name: str, found: Iterable[Document], query: Query) -> Iterator[Hit]:
    terms = terms_of(query.text)
    return (hit_of(run, name, d, terms) for d in matching_documents(found, query))


def matching_documents(found: Iterable[Document], query: Query) -> Iterator[Document]:
    terms = terms_of(query.text)
    return (
        d
        for d in found
        if query.kind in (None, d.kind)
        and query.status in (None, d.status)
        and (query.since is None or d.time >= query.since)
        and matches(terms, d.text, plain_words(d.kind, d.status, d.is_note))
    )


def best_hit(run: str, name: str, found: Iterable[Document], words: list[str]) -> Hit | None:
    """The text with most of the words; then a failed one, then a call, then the earliest."""

    def rank(d: Document) -> tuple[int, bool, bool]:
        text, plain = fold(d.text), plain_words(d.kind, d.status, d.is_note)
        return sum(w in text or w in plain for w in words), d.status == "failed", d.kind in CALLS

    best = max(found, key=rank, default=None)
    return hit_of(run, name, best, words) if best and rank(best)[0] else None


def hit_of(run: str, name: str, d: Document, words: list[str]) -> Hit:
    return Hit(run, d.span, d.kind, d.name, d.status, snippet(words, d.text), d.row, name)


def _texts_of(run: Run) -> dict[Span | Note, list[str]]:
    """A long text belongs to where it first was, so an output is read only when its span ends."""
    texts, ends = _Texts(), _ends(run)
    moments: list[tuple[tuple[float, int], Span | Note, Callable[[Any], list[str]]]] = []
    for span in run.spans:
        moments += [((span.started, 2 * span.row), span, texts.of_start)]
        moments += [(ends[span.id], span, texts.of_end)]
    for note in run.all_notes():
        if note.kind == "file" and shown_change(note.data) is None:
            continue
        # The state that a step leaves repeats its output, so it comes after that.
        follows_output = note.kind == "state" and note.span in ends
        when = ends[note.span or ""] if follows_output else (note.time, 2 * len(run.spans) + 2)
        moments.append((when, note, texts.of_note))
    found: dict[Span | Note, list[str]] = defaultdict(list)
    for _, item, read in sorted(moments, key=lambda moment: (moment[0], _height(moment[1]))):
        found[item] += read(item)
    return found


def _ends(run: Run) -> dict[str, tuple[float, int]]:
    """No span ends before those below it. The rows decide between equal times."""
    ends: dict[str, tuple[float, int]] = {}
    for span in reversed(list(run.walk())):
        own = max(span.started, span.ended or 0), 2 * span.row + 1
        ends[span.id] = max([own, *(ends[child.id] for child in span.children)])
    return ends


def _height(item: Span | Note) -> int:
    return -item.depth if isinstance(item, Span) else 1


def _document(
    owner: Span | Run, kind: str, is_note: bool, time: float, pieces: Iterable[str]
) -> Document:
    text = " ".join(storable(" ".join(pieces)[:MAX_CHARS]).split())
    span, row = (storable(owner.id), owner.row) if isinstance(owner, Span) else (None, None)
    name = storable(owner.name[:300])
    return Document(span, row, storable(kind), name, owner.status, is_note, time, text)


class _Texts:
    """Remembers the passages of one run that it has given out."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._told: dict[str | None, list[Message]] = {}

    def of_start(self, span: Span) -> list[str]:
        pieces = [span.name, *_error(_own_error(span))]
        if span.call is None:
            pieces += self._unless_repeated(span.input)
        elif span.call.counted:
            pieces += self._new(_said(self._new_messages(span.agent, span.call.prompt.messages)))
        return pieces

    def of_end(self, span: Span) -> list[str]:
        pieces = []
        if span.call is None:
            answer = span.kind in ("tool", "retrieval")
            pieces += self._whole(span.output) if answer else self._unless_repeated(span.output)
        elif span.call.counted:
            pieces += self._whole(_said(span.call.reply.messages))
        known = {key: span.attrs[key] for key in _SEARCHED_ATTRS if key in span.attrs}
        pieces += self._unless_repeated(list(known.values()))
        return pieces + ([error.traceback or ""] if (error := _own_error(span)) else [])

    def of_note(self, note: Note) -> list[str]:
        data = note.data
        if note.kind == "file" and (change := shown_change(data)):
            return [change.how, change.path, *self._unless_repeated(_changed_lines(change.diff))]
        if note.kind == "state" and data.get("changes"):
            changes = [c for c in data["changes"] if isinstance(c, dict)]
            data = {
                "scope": data.get("scope"),
                "": [[c.get("path"), c.get("after")] for c in changes],
            }
        return self._whole(data) if note.kind == "context" else self._unless_repeated(data)

    def _new_messages(self, agent: str | None, messages: list[Message]) -> list[Message]:
        before, self._told[agent] = self._told.get(agent, []), messages
        return messages[len(before) :] if messages[: len(before)] == before else messages

    def _whole(self, value: Any) -> list[str]:
        leaves = list(_leaves(value))
        self._unseen(leaves)
        return leaves

    def _new(self, value: Any) -> list[str]:
        return self._unseen(_leaves(value))

    def _unless_repeated(self, value: Any) -> list[str]:
        leaves = list(_leaves(value))
        unseen = self._unseen(leaves)
        return leaves if sum(map(len, leaves)) <= _ALWAYS_WHOLE else unseen

    def _unseen(self, leaves: Iterable[str]) -> list[str]:
        unseen = []
        for leaf in leaves:
            if hash(leaf) in self._seen:
                continue
            # By passage, for a text that grows at its end. Neighbours join as they were.
            pieces, end = [], 0
            for found in _PASSAGES.finditer(leaf):
                if hash(found[0]) not in self._seen:
                    pieces += [found[0]] if found.start() == end else [" ", found[0]]
                    end = found.end()
            self._seen.update(map(hash, pieces), [hash(leaf)])
            unseen.append("".join(pieces))
        return unseen


def _changed_lines(diff: str | None) -> str:
    """Without their signs, so that a phrase may go on in the next line."""
    return "\n".join(line[1:] for line in (diff or "").split("\n") if line.startswith(("+", "-")))


def _own_error(span: Span) -> ErrorInfo | None:
    return span.error if span.origin in (None, span.id) else None


def _error(error: ErrorInfo | None) -> list[str]:
    return [str(error), *error.causes] if error else []


def _said(messages: list[Message]) -> list[Any]:
    return [[p.name, p.arguments, p.text] for message in messages for p in message.parts]


def _leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in a value, each after its key."""
    stack: list[tuple[str, Any]] = [("", value)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict | list):
            yield from [key] if key else []
            if isinstance(value, dict):
                stack += [(k and f"{k}: ", item) for k, item in reversed(value.items())]
            else:
                stack += [("", item) for item in reversed(value)]
        elif isinstance(value, str):
            yield key + (without_blobs(value) if len(value) > 80 else value)
        elif value is not None:
            yield key + json.dumps(value)
