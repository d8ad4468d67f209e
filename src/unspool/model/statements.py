"""Whether a text is a statement of SQL or GraphQL, and whether that changes anything."""

from __future__ import annotations

import re
from typing import Literal

Effect = Literal["reads", "writes"]
_MOST_CHARS = 100_000
_QUOTED = re.compile(r"'[^']*'|--[^\n]*|/\*[^*]*\*/")
_WRITE = r"""(?:
    update\s+(?:or\s+\w+\s+)?\S+\s+(?:(?:as\s+)?\w+\s+)?set\s+\S+\s*=
    | (?:insert|replace|upsert|merge)\s+(?:or\s+\w+\s+|ignore\s+)?into\s+[^\s(]+\s*
        (?:\(|(?:values|select|using|set|default|as)\b)
    | delete\s+from\s+[^\s;]+\s*(?:;|$|(?:(?:as\s+)?\w+\s+)?(?:where|using|returning)\b)
    | (?:create|drop|alter)\s+(?:\w+\s+){0,2}(?:table|index|view|schema|database|trigger)\s+[^\s(;]+
        \s*(?:[(;]|$|(?:as|on|add|drop|rename|alter|not|exists|cascade)\b)
    | truncate\s+table\s | (?:grant|revoke)\s+(?:all|select|insert|update|delete)\b
    | mutation\s*\w*\s*[({]
)"""
_READ = r"""(?:
    (?:explain\s+)?select\s+(?:distinct\s+)?(?:\*|[\w."`]+\s*(?:[,(*]|\s(?:as|from)\s))
    | with\s+(?:recursive\s+)?\w+\s*(?:\([^)]*\)\s*)?as\s*\( | query\s*\w*\s*[({]
)"""
_FLAGS = re.IGNORECASE | re.VERBOSE
_BEGINS = re.compile(rf"[\s(]*(?:begin[\w\s]{{0,30}};|{_WRITE}|{_READ})", _FLAGS)
_WRITES = re.compile(rf"(?:^|[;()])\s*{_WRITE}|\sinto\s+\S+\s+from\s", _FLAGS)


def statement_in(text: str) -> Effect | None:
    """None for any other text, and for a `SELECT` that only calls a function."""
    bare = " ".join(_QUOTED.sub(" ", text[:_MOST_CHARS]).split())
    if not _BEGINS.match(bare):
        return None
    if _WRITES.search(bare):
        return "writes"
    is_whole = len(text) <= _MOST_CHARS
    return "reads" if is_whole and re.search(r"(?i)\sfrom\s|\{", bare) else None
