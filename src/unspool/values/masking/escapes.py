"""See through escapes, at any depth of nesting, and map findings back to the text.

They are those of JSON, of URLs and of HTML, and a terminal's colour codes, which read as a space.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable

from unspool.values.masking.findings import UNQUOTED, Finding

_ESCAPE = re.compile(
    r"(?:\x1b|\\++(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,40}[mK]"
    r"|\\++(?P<code>u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.|\Z)"
    r"|%(?P<byte>[0-7][0-9a-fA-F])|&(?P<entity>quot|amp|#34|#39|#x27);",
    re.DOTALL,
)
_BETWEEN_WORDS = re.compile(r"""["'],\s{0,40}["']""")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "": "\\"}
_ENTITIES = {"quot": '"', "#34": '"', "amp": "&", "#39": "'", "#x27": "'"}


def _character(escape: re.Match[str]) -> str:
    if (code := escape["code"]) is not None:
        return chr(int(code[1:], 16)) if len(code) > 1 else _LETTERS.get(code, code)
    if escape["byte"]:
        return chr(int(escape["byte"], 16))
    return _ENTITIES.get(escape["entity"], " ")


def find_escaped(text: str, find: Callable[[str], list[Finding]]) -> list[Finding]:
    return _find_through(_ESCAPE, _character, text, find)


def find_in_listed_words(text: str, find: Callable[[str], list[Finding]]) -> list[Finding]:
    """A command may be written as a list of its words, as a model does in a tool's arguments."""
    return _find_through(_BETWEEN_WORDS, lambda _: " ", text, find)


def _find_through(
    pattern: re.Pattern[str],
    character: Callable[[re.Match[str]], str],
    text: str,
    find: Callable[[str], list[Finding]],
) -> list[Finding]:
    plain, count = pattern.subn(character, text)
    found = find(plain) if count else []
    if not found:
        return found
    positions, shifts = [0], [0]
    for escape in pattern.finditer(text):
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        positions.append(escape.end() - shifts[-1])

    def back(position: int) -> int:
        return position + shifts[bisect_right(positions, position) - 1]

    # Bare quotes around a mask would end the string that it stands in.
    return [(back(at), back(end), "field" if kind == UNQUOTED else kind) for at, end, kind in found]
