"""The changed lines of a text, as a unified diff with no lines of context."""

from __future__ import annotations

import re
from os.path import commonprefix

_NO_LINE_END = "\n\\ No newline at end of file\n"
_HUNK = re.compile(r"^@@ -(\d{1,9}),\d+ \+(\d{1,9}),\d+ @@\n", re.MULTILINE)
# Past this many pairs of lines, finding those that stayed could take seconds.
_MOST_PAIRS = 25_000_000


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it takes no form feed for one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def diff_of(before: str, after: str) -> tuple[str, int, int]:
    """The diff, and the numbers of lines that were added and removed."""
    from difflib import SequenceMatcher

    old, new = lines_of(before), lines_of(after)
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    places = [(0, len(old), 0, len(new))] if old or new else []
    if 0 < len(old) * len(new) <= _MOST_PAIRS:
        steps = SequenceMatcher(None, old, new).get_opcodes()
        places = [(a, b, c, d) for kind, a, b, c, d in steps if kind != "equal"]
    pieces = []
    for a, b, c, d in places:
        # As in every unified diff, an empty range is named by the line before it.
        pieces.append(f"@@ -{head + a + (b > a)},{b - a} +{head + c + (d > c)},{d - c} @@\n")
        for sign, lines in (("-", old[a:b]), ("+", new[c:d])):
            pieces += [sign + line + ("" if line[-1] == "\n" else _NO_LINE_END) for line in lines]
    return "".join(pieces), sum(d - c for _, _, c, d in places), sum(b - a for a, b, _, _ in places)


def applied(text: str, diff: str, *, backwards: bool = False) -> str | None:
    """None if the text lacks a line that the diff changes."""
    lines, result, done = lines_of(text), [], 0
    _, *hunks = _HUNK.split(diff)
    for old_at, new_at, body in zip(hunks[::3], hunks[1::3], hunks[2::3], strict=True):
        sides = _side(body, "-"), _side(body, "+")
        gone, come = sides[::-1] if backwards else sides
        start = int(new_at if backwards else old_at) - bool(gone)
        if start < done or lines[start : start + len(gone)] != gone:
            return None
        result += lines[done:start] + come
        done = start + len(gone)
    return "".join(result + lines[done:])


def _side(hunk: str, sign: str) -> list[str]:
    found = re.findall(rf"(?m)^\{sign}(.*)\n(\\ )?", hunk)
    return [line if has_no_end else f"{line}\n" for line, has_no_end in found]
