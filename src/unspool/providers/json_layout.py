"""A JSON answer is kept as a value, so that its fields can be masked. This keeps its spacing.

A program that prints or hashes the text of an answer then gets the same text in a replay.
"""

from __future__ import annotations

import json
import re
from typing import Any

from unspool.providers.loose import count, obj, string

_INDENT = re.compile(rb"[\[{]\n( +)")
_AFTER_FIRST_ITEM = re.compile(rb'"(?:[^"\\]|\\.){0,200}"[:,]( ?)|,( ?)')


def layout_of(content: bytes) -> dict[str, Any]:
    """Where it differs from what `json.dumps` writes."""
    indent, gap = _INDENT.match(content), _AFTER_FIRST_ITEM.search(content[:1000])
    layout = {
        "indent": indent and len(indent[1]),
        "compact": not indent and gap and not (gap[1] or gap[2]),
        "unicode": not content.isascii(),
        "end": "\n" * content.endswith(b"\n"),
    }
    return {name: value for name, value in layout.items() if value}


def laid_out(value: Any, layout: Any) -> str:
    layout = obj(layout)
    text = json.dumps(
        value,
        indent=min(count(layout.get("indent")) or 0, 16) or None,
        separators=(",", ":") if layout.get("compact") else None,
        ensure_ascii=not layout.get("unicode"),
    )
    return text + (string(layout.get("end")) or "")
