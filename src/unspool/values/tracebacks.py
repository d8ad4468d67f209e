"""A program may show a model a tool's traceback, whose frames a served exception does not have."""

from __future__ import annotations

import re

HEADING = "Traceback (most recent call last)"
_FRAME = re.compile(
    r'^[ |]*File "[^\n]*", line \d+[^\n]*\n(?:[ |]*    (?!File ")[^\n]*\n)*', re.MULTILINE
)
# The same inside JSON, or inside the `repr` of a text.
_REST = r"(?:[^\\]|\\[^n])*+\\n"
_ESCAPED_FRAME = re.compile(rf'(?<=\\n)[ |]*File \\?"{_REST}(?:    (?![ |]*File ){_REST})*')


def without_frames(text: str) -> str:
    return _ESCAPED_FRAME.sub("", _FRAME.sub("", text))
