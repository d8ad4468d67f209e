"""A run as the texts that a search looks through: one for each span, each note and the run.

A conversation or a state comes back whole at every turn. Only what is new in it is kept, so the
texts grow as the run's own content does, and a search finds the span where something first came up.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from unspool.catalog.base import Hit, Query
from unspool.catalog.matching import matches, plain_words, snippet, storable, terms_of
from unspool.model.messages import Message
from unspool.model.runs import ErrorInfo, Note, Run, Span
from unspool.model.wording import without_blobs

MAX_CHARS = 8_000_000
_ALWAYS_WHOLE = 2000
_PASSAGES = re.compile(r".{1,500}\S{0,200}")
_SEARCHED_ATTRS = ("instructions", "from", "to", "server", "call_id", "trace_id", "group")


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
    texts = _Texts()
    moments: list[tuple[float, Span | Note]] = [(span.started, span) for span in run.spans]
    moments += [(note.time, note) for note in run.all_notes()]
    for time, item in sorted(moments, key=lambda moment: moment[0]):
        if isinstance(item, Span):
            yield _document(item, item.kind, False, time, texts.of_span(item))
        else:
            owner = run.by_id.get(item.span or "") or run
            yield _document(owner, item.kind, True, time, texts.of_note(item))
    about = [run.name, *_error(run.error), *run.groups, *_leaves(run.meta)]
    yield _document(run, "run", False, run.started, about)


def search_run(run: Run, query: Query) -> list[Hit]:
    """Search one run with no index, so that it need not be in a store."""
    terms = terms_of(query.text)
    found = (
        Hit(run.id, d.span, d.kind, d.name, d.status, snippet(terms, d.text), d.row, run.name)
        for d in documents(run)
        if query.kind in (None, d.kind)
        and query.status in (None, d.status)
        and (query.since is None or d.time >= query.since)
        and matches(terms, d.text, plain_words(d.kind, d.status, d.is_note))
    )
    return list(found)[: query.limit]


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

    def of_span(self, span: Span) -> list[str]:
        began_here = span.origin in (None, span.id)
        pieces = [span.name, *(_error(span.error) if began_here else [])]
        if span.call is None:
            pieces += self._unless_repeated(span.input)
            answer = span.kind in ("tool", "retrieval")
            pieces += self._whole(span.output) if answer else self._unless_repeated(span.output)
        elif span.call.counted:
            told = self._new_messages(span.agent, span.call.prompt.messages)
            pieces += self._new(_said(told)) + self._whole(_said(span.call.reply.messages))
        known = {key: span.attrs[key] for key in _SEARCHED_ATTRS if key in span.attrs}
        pieces += self._unless_repeated(list(known.values()))
        return pieces + ([span.error.traceback or ""] if span.error and began_here else [])

    def of_note(self, note: Note) -> list[str]:
        data = note.data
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
