"""Mask the columns that are named like a secret, in a CSV file or an SQLite database.

The rules for text need the name beside the value, and here it stands far above.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, Any

from unspool.model.databases import in_memory
from unspool.values.masking.looks import is_placeholder
from unspool.values.masking.masker import Masker, replaced
from unspool.values.masking.names import Secrecy

if TYPE_CHECKING:
    from sqlite3 import Connection

_SEPARATORS = ",;\t|"
_FIRST_ROWS, _FIRST_BYTES = 10, 100_000
_MOST_WORDS = 3  # More make a sentence, in a file with no header.
_STARS = "********"
# A salted hash is made to be stored, and a replay needs it to let its user in.
_HASH = r"\$(2[abxy]?|[156y]|argon2\w*|scrypt|pbkdf2[\w-]*)\$|(pbkdf2|scrypt|argon2|bcrypt)\w*[$:]"
_COLUMNS = """
    select t.name, c.name from sqlite_master t, pragma_table_info(t.name) c
    where t.type = 'table' and t.sql not like 'create virtual%'
"""
_TRIGGERS = "select name, sql from sqlite_master where type = 'trigger'"

_Cell = re.Match[str]


def _kind_of(name: str, masker: Masker) -> str:
    if masker.field_kind(name) == "field":
        return "field"
    is_name = len(name.split()) <= _MOST_WORDS and not any(each in name for each in _SEPARATORS)
    return "secret" if is_name and masker.secrecy(name) is Secrecy.SURE else ""


def _needs_mask(value: str) -> bool:
    return not (is_placeholder(value) or value.startswith(_STARS) or re.match(_HASH, value))


def masked_table(path: str, content: bytes, masker: Masker) -> bytes:
    """`content` itself, unless the file is a table with such a column."""
    if not path.lower().endswith((".csv", ".tsv")):
        return content
    start = content[:_FIRST_BYTES].decode(errors="surrogateescape")
    for separator in _SEPARATORS:
        columns = {
            column: (cell.start(), kind)
            for row in reversed(_headers_in(start, separator))
            for column, cell in enumerate(row)
            if (kind := _kind_of(_value_of(cell), masker))
        }
        if columns:
            text = content.decode(errors="surrogateescape")
            found = [
                (*cell.span(cell.lastindex or 0), kind)
                for row in _rows(text, separator)
                for column, (named_at, kind) in columns.items()
                for cell in row[column : column + 1]
                if cell.start() > named_at and _needs_mask(_value_of(cell))
            ]
            return replaced(text, sorted(found)).encode(errors="surrogateescape")
    return content


def _headers_in(text: str, separator: str) -> list[list[_Cell]]:
    """The header, and the next row too if it has gaps, as cells that were merged leave.

    A title or blank rows may stand above, and those have fewer cells with a value.
    """
    rows = list(islice(_rows(text, separator), _FIRST_ROWS))
    if not rows:
        return []
    filled = [[bool(_value_of(cell)) for cell in row] for row in rows]
    first = max(range(len(rows)), key=lambda index: min(2, sum(filled[index])))
    return rows[first : first + (1 if all(filled[first][1:]) else 2)]


def _rows(text: str, separator: str) -> Iterator[list[_Cell]]:
    """Not by `csv`, which does not say where a cell stands: all other bytes have to stay."""
    rest = f"[^{separator}\r\n]*+"
    cell = re.compile(rf'\ufeff? *+(?:"((?:[^"]++|"")*+)"{rest}|({rest}))')
    row, position = [], 0
    while position < len(text) and (found := cell.match(text, position)):
        row.append(found)
        position = found.end() + 1
        if position >= len(text) or text[found.end()] != separator:
            yield row
            row, position = [], position + text.startswith("\r\n", found.end())


def _value_of(cell: _Cell) -> str:
    return cell[cell.lastindex or 0].strip()


def masked_database(content: bytes, masker: Masker) -> bytes | None:
    """None if it has such a column, which cannot be masked. One that cannot be read stays."""
    import sqlite3

    columns = []
    try:
        with closing(in_memory(content)) as database:
            columns = [each for each in database.execute(_COLUMNS) if _kind_of(each[1], masker)]
            if not columns or not _put_stars(database, columns):
                return content
            database.execute("vacuum")  # Free pages hold earlier values.
            masked = database.serialize()
            return masked[:18] + content[18:20] + masked[20:]
    except sqlite3.Error:
        return None if columns else content


def _put_stars(database: Connection, columns: list[tuple[str, str]]) -> bool:
    """Values that differ get masks that differ, so that keys stay unique."""
    masks: dict[str, str] = {}

    def stars(value: Any) -> Any:
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        if not isinstance(text, str) or not _needs_mask(text):
            return value
        mask = masks.setdefault(text, f"{_STARS}{len(masks)}")
        return mask.encode() if isinstance(value, bytes) else mask

    database.create_function("stars", 1, stars)
    database.execute("pragma ignore_check_constraints = on")
    triggers = database.execute(_TRIGGERS).fetchall()
    for name, _ in triggers:  # One might copy the old value elsewhere.
        database.execute(f"drop trigger {_quoted(name)}")
    for table, column in ((_quoted(table), _quoted(column)) for table, column in columns):
        database.execute(f"update {table} set {column} = stars({column})")
    for _, definition in triggers:
        database.execute(definition)
    database.commit()
    return bool(masks)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
