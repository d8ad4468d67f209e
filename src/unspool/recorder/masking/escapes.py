"""See through JSON escapes, at any depth of nesting, and map findings back to the text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable

from unspool.recorder.masking.secrets import Finding

_ESCAPE = re.compile(r"\\++(u[0-9a-fA-F]{4}|.|\Z)", re.DOTALL)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "": "\\"}


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) == 5 else _LETTERS.get(code, code)


def find_escaped(text: str, find: Callable[[str], list[Finding]]) -> list[Finding]:
    found = find(_ESCAPE.sub(_character, text))
    if not found:
        return found
    positions, shifts = [0], [0]
    for escape in _ESCAPE.finditer(text):
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        positions.append(escape.end() - shifts[-1])

    def back(position: int) -> int:
        return position + shifts[bisect_right(positions, position) - 1]

    return [(back(start), back(end), kind) for start, end, kind in found]
