"""Check and mask a score before it is stored or sent, and say which lines it adds to a log."""

from __future__ import annotations

import getpass
import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unspool.model.errors import UnspoolError
from unspool.model.scores import Score, Value, current
from unspool.model.tags import mask_of
from unspool.model.text import one_line
from unspool.settings import Settings
from unspool.values.masking.masker import masker_for

MAX_CHARS = {"name": 100, "author": 100, "span": 100, "value": 1000, "comment": 10_000}
MAX_NUMBER = 1e15
_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_LATEST_TIME = 250_000_000_000


def new_id() -> str:
    return os.urandom(8).hex()


def local_author() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"


def cleaned(score: Score, settings: Settings) -> Score:
    """The score as it may be stored, or an error that says why it may not."""
    score = replace(score, value=_plain(score.value), comment=score.comment or None)
    for field, limit in MAX_CHARS.items():
        text = getattr(score, field)
        if field != "value" and not isinstance(text, str | None):
            raise UnspoolError(f"a score's {field} must be a text", hint="convert it with str()")
        if isinstance(text, str) and len(text) > limit:
            raise UnspoolError(
                f"a score's {field} may have {limit:,} characters, and this has {len(text):,}",
                hint="shorten it",
            )
    name = (score.name or "").strip()
    if not name or not name.isprintable():
        raise UnspoolError(
            f"`{one_line(name)}` is no name for a score", hint="use a word such as helpful"
        )
    if score.value is None and score.comment is None and not score.removed:
        raise UnspoolError("a score needs a value or a comment", hint="give one, such as 0 or 1")
    if not all(_ID.fullmatch(id) for id in (score.id, score.replaces) if id is not None):
        raise UnspoolError("a score's id is malformed", hint="use up to 64 letters, digits and -")
    if not 0 <= score.time < _LATEST_TIME:
        raise UnspoolError("a score's time cannot be read", hint="give it in Unix seconds")
    masker = masker_for(settings)
    masker.refresh()

    def masked(text: str) -> str:
        return masker.mask(text.encode(errors="backslashreplace").decode())

    value = masked(score.value) if isinstance(score.value, str) else score.value
    comment = score.comment and (masked(score.comment) if settings.content else mask_of("content"))
    return replace(
        score, name=masked(name), value=value, comment=comment, author=masked(score.author)
    )


def _plain(value: Any) -> Value:
    if hasattr(value, "item") and not isinstance(value, str):  # A scalar of NumPy or PyTorch.
        with suppress(ValueError, TypeError, RuntimeError):
            value = value.item()
    if not isinstance(value, Value):
        raise UnspoolError(
            f"a {type(value).__name__} cannot be the value of a score",
            hint="give a number, true, false or a text",
        )
    if isinstance(value, int | float) and not abs(value) < MAX_NUMBER:
        raise UnspoolError(
            "a score's number must be finite, and below 10^15", hint="give one such as 0.5"
        )
    return value


def lines_to_set(score: Score, log: list[Score]) -> list[Score]:
    """A value takes the place of its author's earlier one, also when it is given a new name.

    Bare comments add up.
    """
    if any(line.id == score.id for line in log):
        return []
    own = [one for one in current(log) if one.author == score.author]
    if score.replaces is not None and not any(one.id == score.replaces for one in own):
        raise UnspoolError(
            f"{score.author} has no score {score.replaces} on this run",
            hint="only its author can edit a score; see `unspool scores RUN`",
        )
    same = [one for one in own if (one.span, one.name) == (score.span, score.name)]
    earlier = [one for one in same if None not in (one.value, score.value)]
    replaces = score.replaces or (earlier[-1].id if earlier else None)
    removals = [removal_of(one) for one in earlier if one.id != replaces]
    return [*removals, replace(score, replaces=replaces)]


def removal_of(score: Score) -> Score:
    empty = replace(score, value=None, comment=None, removed=True)
    return replace(empty, id=new_id(), time=round(time.time(), 3), replaces=score.id)
