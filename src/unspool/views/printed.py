"""A run keeps what was printed line by line. People read it in one piece."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import Any

from unspool.model.runs import Note


def with_output_joined(notes: Iterable[Note]) -> list[Note]:
    joined = []
    for is_output, group in groupby(notes, lambda note: note.kind == "output"):
        alike = list(group)
        first = alike[0]
        joined += (
            [Note("output", first.time, first.span, partial(_text, alike))] if is_output else alike
        )
    return joined


def _text(notes: list[Note]) -> dict[str, Any]:
    return {"text": "".join(str(note.data.get("text", "")) for note in notes)}
