"""Filters as people type them, checked and made exact."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from unspool.model.errors import UnspoolError
from unspool.settings import parse_duration

Since = str | float | datetime | date | timedelta | None

GROUPINGS = ("model", "tool", "agent", "day", "group")
SORTS = ("started", "duration", "cost", "tokens", "name", "status")
_SYNONYMS = {"error": "failed", "success": "ok", "canceled": "cancelled", "llm": "model"}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y")


def one_of(what: str, value: str | None, choices: Iterable[str]) -> str | None:
    if value is None:
        return None
    word, known = str(value).strip().lower(), list(choices)
    for spelling in (word, _SYNONYMS.get(word), word.removesuffix("s")):
        if spelling in known:
            return spelling
    raise UnspoolError(f"unknown {what} `{value}`", hint=f"use one of {', '.join(known)}")


def checked_limit(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise UnspoolError(f"the limit {limit} is negative", hint="give 0 or more")
    return limit


def parse_since(since: Since) -> float | None:
    """Unix seconds, from an age (`2h`) or a date and time. Without a zone, a time is local."""
    if isinstance(since, str):
        since = _read_time(since.strip())
    if isinstance(since, timedelta):
        return time.time() - since.total_seconds()
    if isinstance(since, date):
        exact = (
            since if isinstance(since, datetime) else datetime(since.year, since.month, since.day)
        )
        return exact.timestamp() if exact.year > 1970 else 0.0
    return since


def parse_day(text: str) -> date:
    """A UTC day."""
    if (word := text.strip().lower()) in ("today", "yesterday"):
        return datetime.now(UTC).date() - timedelta(days=word == "yesterday")
    with suppress(UnspoolError):
        if isinstance(moment := _read_time(text.strip()), datetime):
            return moment.date()
    raise UnspoolError(
        f"cannot read `{text}` as a day", hint="give a date with the year first, such as 2026-12-25"
    )


def _read_time(text: str) -> float | date:
    if text.lower() in ("today", "yesterday"):
        return date.today() - timedelta(days=text.lower() == "yesterday")
    padded = _YEAR_FIRST.sub(lambda found: f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}", text, 1)
    with suppress(ValueError):
        return datetime.fromisoformat(padded.upper().replace(" UTC", "Z"))
    for pattern in _NAMED_MONTH:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), pattern)
    with suppress(UnspoolError, ValueError):
        return time.time() - parse_duration(text.lower().removesuffix("ago").strip())
    raise UnspoolError(
        f"cannot read `{text}` as a time",
        hint="give an age such as 30m, 2h or 7d, or a date with the year first, such as 2026-12-25",
    )
