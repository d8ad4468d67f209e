"""The id that version 0.1 gave a cause. People have saved those, so this never changes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from unspool.model.foreign import derived_id
from unspool.model.text import one_line

_HOLE = "…"
_STATUS_CODE = r"(?:\A|(?<=: )|(?i:code|status|http|error)\W{1,4})[45]\d\d(?![\w-]|\.\d)"
_STATUS_LINE = r"[45]\d\d(?= [A-Z][a-z])"
_JSON_PAIR_START = r"""["'][\w-]+["']: ?["']?"""
_QUOTED = r"""(?<!\w)(?P<mark>["'`])[^\s"'`]{1,80}(?: [^\s"'`]{1,40}){0,2}(?P=mark)(?!\w)"""
_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w"
_WITH_DIGIT = r"(?<![\w-])(?:[\w-]*\d[\w-]*(?:[.,:]\d[\w-]*)*|[a-f]{6,}\b|[A-F]{6,}\b)"
_VARYING = re.compile(
    f"(?P<kept>{_STATUS_CODE}|{_STATUS_LINE}|{_JSON_PAIR_START})|{_QUOTED}|{_ADDRESS}|{_WITH_DIGIT}"
)
_HOLES = re.compile(f"{_HOLE}(?:[ ,/]*{_HOLE})+")


def saved_place(name: str) -> str:
    return re.sub(_WITH_DIGIT, _HOLE, name)


def saved_id(title: str) -> str:
    return derived_id(one_line(title, 500))[:10]


def saved_wording(text: str, given: Sequence[str]) -> str:
    text = " ".join(text.strip().partition("\nTraceback")[0][:1000].split())
    text = _VARYING.sub(lambda found: found["kept"] or _HOLE, text)
    for value in given:
        if len(value) >= 3 and value in text:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", _HOLE, text)
    return one_line(_HOLES.sub(_HOLE, text), 200)
