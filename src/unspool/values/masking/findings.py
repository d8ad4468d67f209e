"""What a rule gives: the place of something to mask."""

from __future__ import annotations

import re
from functools import cache

# (start, end, kind of mask)
Finding = tuple[int, int, str]
# A finding of this kind replaces a number, list or object, so its mask needs quotes.
UNQUOTED = "unquoted"
# How far before its finding a rule may look, which is what a stream has to hold back.
REACH = 120


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiled on first need: most programs start with text that needs no pattern at all."""
    return re.compile(pattern, re.ASCII)
