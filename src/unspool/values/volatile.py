"""The two things that may differ in a replay: fresh UUIDs, and the time of day."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime

_HEX = "[0-9a-fA-F]"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
UUID = re.compile(
    rf"(?<!{_HEX}){_HEX}{{8}}-?{_HEX}{{4}}-?[1467]{_HEX}{{3}}-?[89abAB]{_HEX}{{3}}-?{_HEX}{{12}}(?!{_HEX})"
)
# As Python shows a date inside another value, and as file names have it.
_REPR = r"datetime\.date(?:time)?\(\d{4}(?:, \d{1,6}){2,6}"
_COMPACT = r"\d{8}[T_-]\d{6}"
REPR_OR_COMPACT = rf"{_REPR}|(?<!\d){_COMPACT}(?!\d)"
VOLATILE = re.compile(
    rf"{UUID.pattern}|{REPR_OR_COMPACT}"
    rf"|(?<!\d)(?:\d{{4}}-\d\d-\d\d(?:[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?)?"
    rf"|{_CLOCK}(?: [AP]M)?|\d\d?[/.]\d\d?[/.]\d{{4}}|[12]\d{{9}}(?:\d{{3}}|\.\d{{1,9}})?)(?!\d)"
    rf"|\b{_WEEKDAY}(?:{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH},? \d{{4}})(?!\d)"
)
_DAYS = ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%B %d %Y", "%b %d %Y", "%d %B %Y")
_DAYS += ("%d %b %Y",)  # type: ignore[assignment]
_ZONE_STEP = 1800
_WIDEST_ZONE = 14 * 3600


def is_uuid(text: str) -> bool:
    return len(text) >= 32 and UUID.fullmatch(text) is not None


def is_now(text: str, since: float, until: float, utc_offset: float = 0) -> bool:
    """Whether this names a moment in that period, as a program in that zone would write it."""
    try:
        text = in_iso(text)
    except ValueError:
        return False
    if text[0].isdigit() and text.replace(".", "", 1).isdigit():
        return since - 1 <= float(text) / (1000 if text[10:11].isdigit() else 1) <= until + 1
    if ":" not in text:
        return _bare(re.sub(f"^{_WEEKDAY}", "", text)) in _days(since, until, utc_offset)
    since -= 60 if text.count(":") == 1 or not re.search(r"\d:\d\d:\d\d", text) else 2
    dated = "-" in text[:5]
    try:
        moment = datetime.fromisoformat(text if dated else f"1970-01-01 {text.partition(' ')[0]}")
    except ValueError:
        return False
    if moment.tzinfo is not None:
        return since <= moment.timestamp() <= until + 1
    # Without a zone, it may be the present anywhere on earth.
    after = moment.replace(tzinfo=UTC).timestamp() - since
    return (not dated or abs(after) < _WIDEST_ZONE + until - since) and (
        after % _ZONE_STEP <= until + 1 - since
    )


def in_iso(text: str) -> str:
    """Other spellings stay as they are. Raises ValueError for a date that does not exist."""
    if re.fullmatch(_COMPACT, text):
        return datetime.fromisoformat(text).isoformat()
    if re.fullmatch(_REPR, text):
        year, month, day, *clock = map(int, re.findall(r"\d+", text))
        hour, minute, second, *_ = (*clock, 0, 0, 0)
        moment = datetime(year, month, day, hour, minute, second)
        return (moment if clock else moment.date()).isoformat()
    return text


def _days(since: float, until: float, utc_offset: float) -> set[str]:
    days = [clock(moment) for moment in (since, until) for clock in (time.gmtime, time.localtime)]
    days += [time.gmtime(moment + utc_offset) for moment in (since, until)]
    return {_bare(time.strftime(form, day)) for day in days for form in _DAYS}


def _bare(day: str) -> str:
    return re.sub(r"(?<!\d)0|,", "", day)
