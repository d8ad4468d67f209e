"""Full-text search in SQLite. Trigrams narrow down the documents, and `matching` decides."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from unspool.catalog import matching
from unspool.catalog.base import Hit, Query

if TYPE_CHECKING:
    from unspool.catalog.documents import Document

# A document's id starts with how long before the year 2242 its run began, in ticks. FTS5 gives
# matches in the order of their ids, so a search can stop once it has the newest few.
_TICKS_PER_S, _LAST_TICK, _TICK_SHIFT = 64, 2**39 - 2, 24
# Words of one or two such characters have no trigram, so they are indexed spaced out as well.
_DENSE = re.compile(r"[\u2e80-\ud7ff\uf900-\ufaff\U0001f000-\U0003ffff]+")
_GAP = "\x01"
_TRIGRAMS_PER_TERM, _TRIGRAMS_PER_QUERY = 12, 60
_COLUMNS = "span, row, kind, name, status, is_note, time, text"


def _first_id(started: float) -> int:
    return (_LAST_TICK - min(max(int(started * _TICKS_PER_S), 0), _LAST_TICK)) << _TICK_SHIFT


def _spaced(text: str) -> str:
    return _GAP + _GAP.join(text) + _GAP


def _indexed_form(document: tuple[Any, ...]) -> str:
    _, _, kind, _, status, is_note, _, text = document
    folded = matching.fold(text)
    dense = [] if folded.isascii() else map(_spaced, _DENSE.findall(folded))
    return " ".join([folded, *dense, *matching.plain_words(kind, status, is_note)])


def store_documents(
    connection: sqlite3.Connection, run: int, started: float, documents: Iterable[Document]
) -> None:
    """Make these the run's documents, and write only those that differ."""
    rows = connection.execute(
        f"SELECT position, id, {_COLUMNS} FROM documents WHERE run = ?", (run,)
    )
    stored = {row[0]: (row[1], row[2:]) for row in rows}
    first = _first_id(started)
    (last,) = connection.execute(
        "SELECT max(id) FROM documents WHERE id BETWEEN ? AND ?",
        (first, first + (1 << _TICK_SHIFT) - 1),
    ).fetchone()
    last = last or first
    for position, document in enumerate(documents):
        number, old = stored.pop(position, (last + 1, None))
        if old == document:
            continue
        last = max(last, number)
        if old:
            _forget(connection, number, old)
        connection.execute(
            "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (number, run, position, *document),
        )
        connection.execute(
            "INSERT INTO trigrams(rowid, text) VALUES (?, ?)", (number, _indexed_form(document))
        )
    for number, old in stored.values():
        _forget(connection, number, old)


def _forget(connection: sqlite3.Connection, number: int, document: tuple[Any, ...]) -> None:
    connection.execute("DELETE FROM documents WHERE id = ?", (number,))
    connection.execute(
        "INSERT INTO trigrams(trigrams, rowid, text) VALUES ('delete', ?, ?)",
        (number, _indexed_form(document)),
    )


def _trigrams(term: str) -> list[str]:
    if len(term) < 3:
        return [_spaced(character) for character in term if _DENSE.match(character)]
    starts = [*range(0, len(term) - 3, 2)[: _TRIGRAMS_PER_TERM - 1], len(term) - 3]
    return [term[start : start + 3] for start in starts]


def _candidates(connection: sqlite3.Connection, query: Query, terms: list[str]) -> Iterator[Any]:
    wanted = [*terms, *filter(None, [query.kind])]
    trigrams = [*dict.fromkeys(t for term in wanted for t in _trigrams(term))][:_TRIGRAMS_PER_QUERY]
    tests: list[tuple[str, Any]] = [
        ("r.id = ?", query.run),
        ("d.kind = ?", query.kind),
        ("d.status = ?", query.status),
        ("d.time >= ?", query.since),
    ]
    source, order = "documents d", "d.id"
    if query.run:
        source = "runs r CROSS JOIN documents d ON d.run = r.key"
    else:
        if trigrams:
            source, order = "trigrams t CROSS JOIN documents d ON d.id = t.rowid", "t.rowid"
            quoted = ('"' + trigram.replace('"', '""') + '"' for trigram in trigrams)
            tests.append(("trigrams MATCH ?", " ".join(quoted)))
        source += " CROSS JOIN runs r ON r.key = d.run"
    given = {test: value for test, value in tests if value is not None}
    return connection.execute(
        "SELECT d.id, r.started, r.id, d.position, d.span, d.row, d.kind, d.name, d.status,"
        f" d.is_note, d.text, r.name FROM {source}"
        f" WHERE {' AND '.join(given) or 1} ORDER BY {order}",
        tuple(given.values()),
    )


def find(connection: sqlite3.Connection, query: Query) -> list[Hit]:
    terms = matching.terms_of(query.text)
    found: list[Any] = []
    for row in _candidates(connection, query, terms):
        number, *_, kind, _, status, is_note, text, _ = row
        # Runs that began in the same tick are in no order yet, so the last tick is read to its end.
        enough = query.limit is not None and len(found) >= max(query.limit, 1)
        if enough and number >> _TICK_SHIFT != found[-1][0] >> _TICK_SHIFT:
            break
        if matching.matches(terms, text, matching.plain_words(kind, status, is_note)):
            found.append(row)
    found.sort(key=lambda row: (-row[1], row[2], row[3]))
    return [
        Hit(run, span, kind, name, status, matching.snippet(terms, text), row, run_name)
        for _, _, run, _, span, row, kind, name, status, _, text, run_name in found[: query.limit]
    ]
