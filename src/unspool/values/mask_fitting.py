"""Whether a text may be the one that a masked text was made of."""

from __future__ import annotations

import re

from unspool.model.tags import MASK_PATTERN

_MASK = re.compile(f"({MASK_PATTERN})")
_NUMBER = re.compile(r"[\w ().+/-]{7,45}")
# What a mask may stand for. One of the user's own rules may stand for anything.
_REPLACED = {
    "[REDACTED:email]": re.compile(r"\S{1,320}"),
    "[REDACTED:secret]": re.compile(r"(?:\S+; )*+(?:[A-Z]\w+ )?\S+|-----BEGIN.*", re.DOTALL),
    **{f"[REDACTED:{kind}]": re.compile(r"\S+") for kind in ("api_key", "token", "password")},
    **{f"[REDACTED:{kind}]": _NUMBER for kind in ("phone", "card", "ssn", "iban")},
}


def masked_places(masked: str, text: str) -> list[range] | None:
    """The places in `text` that the masks stand for. None if the two do not fit."""
    first, *rest = _MASK.split(masked)
    if not rest or not text.startswith(first):
        return [] if masked == text else None
    position, places = len(first), []
    for index in range(0, len(rest), 2):
        mask, following = rest[index], rest[index + 1]
        start = position + (len(mask) if text.startswith(mask, position) else 1)
        last = index + 2 == len(rest)
        end = len(text) - len(following) if last else text.find(following, start)
        if end < start or not text.startswith(following, end):
            return None
        replaced = text[position:end]
        if replaced != mask and mask in _REPLACED and not _REPLACED[mask].fullmatch(replaced):
            return None
        places.append(range(position, end))
        position = end + len(following)
    return places
