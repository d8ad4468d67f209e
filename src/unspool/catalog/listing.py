"""A run as a row of the index, and back."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from unspool.catalog.base import ListedRun, RunFilter
from unspool.catalog.matching import fold, storable
from unspool.model.runs import Run, RunSummary, Totals
from unspool.model.text import as_text, one_line


def listed(run: Run) -> ListedRun:
    from unspool.analysis.asking import first_input
    from unspool.analysis.replays import replay_status

    origin = run.by_id.get(run.origin or "")
    if origin and origin.error:
        first_error = one_line(f"{origin.name}: {origin.error}", 200)
    else:
        first_error = one_line(str(run.error), 200) if run.error else ""
    if run.replay_of and "ReplayMismatchError: " in first_error:  # Its message names the place.
        error = (origin and origin.error) or run.error
        first_error = one_line(error.message, 200) if error else first_error
    summary = {field.name: getattr(run, field.name) for field in fields(RunSummary)}
    return ListedRun(
        **summary,
        first_error=first_error or None,
        first_input=first_input(run),
        replay_status=replay_status(run),
    )


def columns_of(run: ListedRun, tag: Callable[..., str]) -> dict[str, Any]:
    """`tag` makes one term of a group, or of a key and its value."""
    meta = {key: as_text(value) for key, value in run.meta.items()}
    words = [run.id, run.name, *run.groups, *map("=".join, meta.items()), run.first_error or ""]
    return {
        "id": storable(run.id),
        "started": run.started,
        "status": run.status,
        "name": storable(run.name[:300]),
        "folded_name": fold(storable(run.name)),
        "words": fold(storable(" ".join(words))),
        "tags": [*map(tag, run.groups), *(tag(*pair) for pair in meta.items())],
        "summary": json.dumps(vars(run) | {"totals": vars(run.totals)}),
    }


def row_of(run: Run) -> dict[str, Any]:
    columns = columns_of(listed(run), _tag)
    return columns | {"tags": "".join(columns["tags"])}


def from_summary(summary: str) -> ListedRun:
    found = json.loads(summary)
    return ListedRun(**{**found, "totals": Totals(**found.get("totals"))})


def _tag(*parts: str) -> str:
    return f"\n{json.dumps(parts)}\n"


def selection(where: RunFilter) -> tuple[str, list[Any]]:
    """The SQL condition on `runs` for a filter, and its parameters."""
    tests = [
        ("status = ?", where.status),
        ("started >= ?", where.since),
        ("instr(folded_name, ?)", where.name and fold(storable(where.name))),
        ("instr(tags, ?)", None if where.group is None else _tag(where.group)),
        *(("instr(tags, ?)", _tag(key, value)) for key, value in where.meta.items()),
        *(("instr(words, ?)", word) for word in fold(storable(where.text or "")).split()[:50]),
    ]
    given = [(test, value) for test, value in tests if value is not None]
    return " AND ".join(["id IS NOT NULL", *(test for test, _ in given)]), [v for _, v in given]


def select_runs(
    connection: sqlite3.Connection, where: RunFilter, limit: int | None, offset: int
) -> list[ListedRun]:
    condition, values = selection(where)
    rows = connection.execute(
        f"SELECT summary FROM runs WHERE {condition} ORDER BY started DESC, id LIMIT ? OFFSET ?",
        (*values, -1 if limit is None else min(limit, 2**62), min(offset, 2**62)),
    )
    return [from_summary(summary) for (summary,) in rows]
