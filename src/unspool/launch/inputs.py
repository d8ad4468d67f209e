"""`run --inputs`: the rows of a CSV or JSON Lines file, and the command for each."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from unspool.importers.documents import check_size, json_documents
from unspool.model.commands import SHELLS, is_python
from unspool.model.errors import UnspoolError
from unspool.model.text import as_text, one_line, plural

MAX_BYTES = 100_000_000
MAX_ROWS = 10_000
MAX_ARGUMENT_BYTES = 131_000  # Linux takes no longer one.
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 30
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w -]*)\}")
_SHELLS = (*SHELLS, "su", "script", "npx", "npm")
# What these are given, a shell reads.
_PASS_TO_A_SHELL = ("ssh", "watch", "parallel", "eval")


class Row(NamedTuple):
    """`place` is its line, or its number in a JSON file."""

    place: str
    cells: dict[str, str]


def column_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def commands_from(path: Path, template: Sequence[str]) -> list[tuple[list[str], dict[str, str]]]:
    """Each row's command and labels. Every row is checked before any is run."""
    wanted = _columns_in(template)
    rows = _rows_in(path, wanted)
    if not rows:
        raise UnspoolError(f"{path} has no row to run", hint="add one below the header")
    if len(rows) > MAX_ROWS:
        raise UnspoolError(f"{path} has over {MAX_ROWS:,} rows", hint="split it into parts")
    columns = {name for row in rows for name in row.cells}
    for name in (name for name in wanted if name not in columns):
        raise _no_column(path, name, columns)
    _refuse_code(template, columns)
    found = []
    for place, cells in rows:
        if not any(map(cells.get, wanted)):
            problem = f"{path}, {place}: `{wanted[0]}` is empty"
            raise UnspoolError(problem, hint="fill it in, or remove that row")
        words = [_filled(word, cells, columns) for word in template]
        if any("\0" in word or len(os.fsencode(word)) > MAX_ARGUMENT_BYTES for word in words):
            problem = f"{path}, {place}: a value has a NUL, or is too long for an argument"
            raise UnspoolError(problem, hint="put it in a file, and give that file's name")
        found.append((words, {name: value for name, value in cells.items() if value}))
    return found


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _columns_in(template: Sequence[str]) -> list[str]:
    """Those that the file must have. Braces inside other text may be the program's own."""
    alone = (re.fullmatch(rf"(?:-[\w-]+=?)?{_PLACEHOLDER.pattern}", word) for word in template)
    names = [each[1] for each in alone if each] or _PLACEHOLDER.findall(" ".join(template))[-1:]
    if not names:
        hint = "name a column in braces, as in `-- python app.py {question}`"
        raise UnspoolError("the command uses no column of --inputs", hint=hint)
    return list(dict.fromkeys(map(column_name, names)))


def _filled(word: str, cells: dict[str, str], columns: set[str]) -> str:
    def value(found: re.Match[str]) -> str:
        name = column_name(found[1])
        return os.fsdecode(_bytes(cells.get(name, ""))) if name in columns else found[0]

    return _PLACEHOLDER.sub(value, word)


def _refuse_code(template: Sequence[str], columns: set[str]) -> None:
    """A value must not be the program, nor part of the text that a shell or an interpreter runs."""
    programs: list[str] = []
    has_code = False
    for at, word in enumerate(template):
        is_code = not has_code and not word.startswith("-") and _is_code(programs)
        has_code |= is_code
        is_read = at == 0 or is_code or any(name in _PASS_TO_A_SHELL for name in programs[:1])
        if is_read and _filled(word, {}, columns) != word:
            raise UnspoolError(
                f"a value in `{one_line(word)}` would be run as code",
                hint="""pass it as an argument: sh -c 'python app.py "$1"' sh {question}""",
            )
        # What follows a script is that script's.
        programs = (
            [] if word.endswith((".py", ".js", ".sh")) else [*programs, os.path.basename(word)]
        )


def _is_code(before: list[str]) -> bool:
    """Whether the word that follows these is the text to run."""
    flags = list(takewhile(lambda word: word.startswith("-"), reversed(before)))
    if any(name in _SHELLS or is_python(name) for name in before) and "-m" not in before:
        return any(re.fullmatch(r"-[a-zA-Z]*c|--command|--call", flag) for flag in flags)
    takes_e = any(name in ("node", "bun", "perl", "ruby") for name in before)
    return takes_e and any(flag in ("-e", "--eval", "-p", "--print") for flag in flags)


def _no_column(path: Path, name: str, columns: Any) -> UnspoolError:
    listed = one_line(", ".join(sorted(columns)), 200)
    return UnspoolError(f"{path} has no column `{name}`", hint=f"its header has: {listed}")


def _rows_in(path: Path, wanted: list[str]) -> list[Row]:
    check_size(path.stat().st_size, MAX_BYTES, str(path))
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        hint = 'save it as UTF-8; in a spreadsheet, as "CSV UTF-8"'
        raise UnspoolError(f"{path} is not UTF-8 text", hint=hint) from None
    text = re.sub(r"(?<! ) *(?:\r\n?|\n)", "\n", text)
    text = re.sub(r"(?s)\A\s*```\w*(\n.*\n)```\s*\Z", r"\1", text)  # As a chat gives it.
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{"):
        return list(_json_rows(path, text))
    return _table_rows(path, text, wanted)


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    documents = json_documents(_bytes(text), str(path))
    items = (item for each in documents for item in (each if isinstance(each, list) else [each]))
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            hint = 'write each row as {"question": "…"}'
            raise UnspoolError(f"{path}, row {number} is no JSON object", hint=hint)
        cells = {column_name(k): "" if v is None else as_text(v) for k, v in item.items()}
        if any(cells.values()):
            yield Row(f"row {number}", cells)


def _table_rows(path: Path, text: str, wanted: list[str]) -> list[Row]:
    """The separator is that of the widest header which has the command's columns."""
    csv.field_size_limit(MAX_BYTES)
    headers = []
    for separator in _SEPARATORS:
        top = zip(range(_ROWS_ABOVE_A_HEADER), _lines(path, text, separator, False), strict=False)
        for at, (_, cells) in top:
            names = [column_name(cell) for cell in cells]
            score = sum(name in names for name in wanted), sum(map(bool, names)), len(names)
            headers.append((score, separator, at, names))
    if not headers:
        return []
    _, separator, at, names = max(
        headers, key=lambda each: (each[0][0], bool(each[0][0]) and each[0])
    )
    for name in (name for name in wanted if name not in names):
        raise _no_column(path, name, filter(None, names))
    for name in (name for name in names if name and names.count(name) > 1):
        raise UnspoolError(f"{path} has two columns `{one_line(name)}`", hint="rename one")
    # With one column, a comma is part of the text.
    lines = list(_lines(path, text, separator if len(names) > 1 else "\0", True))[at + 1 :]
    rows = []
    for line, cells in lines:
        if any(cells[len(names) :]):
            sizes = f"{plural(len(cells), 'cell')}, and the header has {len(names)}"
            hint = f"put a value that holds {separator!r} in double quotes"
            raise UnspoolError(f"{path}, line {line} has {sizes}", hint=hint)
        if [column_name(cell) for cell in cells] != names:  # Or files were joined.
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            rows.append(Row(f"line {line}", {name: row[name] for name in row if name}))
    return rows


def _lines(path: Path, text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each after its number."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        hint = "put that value in double quotes, and double each quote inside it"
        raise UnspoolError(
            f"{path}, line {line}: its quotes are wrong ({error})", hint=hint
        ) from None
