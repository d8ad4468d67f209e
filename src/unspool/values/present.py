"""How a moment is usually spelt, and whether a spelling names the present of a run."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
_MONTH += "|Sep(?:t|tember)?|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]{0,3}day)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[APap][Mm]\b)?"
_ZONE = r"(?:Z| ?[+-](?:0\d|1[0-4]):?[034][05]| (?:UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d/\d\d/\d\d"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_DAY}(?: of)?[ /-]{_MONTH},?[ /-]\d{{4}}|{_MONTH} \d{{4}}"
)
_EPOCH = r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?"
_REPR = r"datetime\.date(?:time)?\(\d{4}(?:, \d{1,6}){2,6}"
_IN_A_NAME = r"\d{8}[T_-]\d{6}|\d{4}-\d\d-\d\d[T_-]\d\d-\d\d-\d\d"
MOMENT = (
    rf"(?<!\d)(?:{_REPR}|{_IN_A_NAME}|{_EPOCH}(?![a-f])|{_CLOCK}{_ZONE}"
    rf"|(?:{_WEEKDAY},? )?(?:{_MONTH}  ?\d\d? {_CLOCK}{_ZONE} \d{{4}}"  # As `ctime` has it.
    rf"|(?:{_DATE})(?:(?:T|,? |,? at |_){_CLOCK}{_ZONE})?))(?!\d)"
)

# The clock of a server, or one that was read just before the run began.
_SLACK_S = 5
_ZONE_STEP_S = 1800
_WIDEST_ZONE_S = 14 * 3600
_DAY_S = 86400


class Period(NamedTuple):
    """When a run went on, and in which time zone. Without an end, it still does."""

    since: float
    until: float | None = None
    utc_offset: float = 0

    def holds(self, moment: float, precision_s: float = 0) -> bool:
        return self.since - _SLACK_S - precision_s <= moment <= self._end() + _SLACK_S

    def is_named_by(self, text: str) -> bool:
        """Whether this piece of text is a moment or a day of the period."""
        if re.fullmatch(_EPOCH, text):
            return self.holds(float(text[:10]), 1)
        try:
            return self._reads_now(_in_digits(text))
        except (ValueError, OverflowError):  # No such moment exists.
            return False

    def _end(self) -> float:
        return time.time() if self.until is None else self.until

    def _reads_now(self, text: str) -> bool:
        clock = re.search(rf"({_CLOCK})({_ZONE})", text)
        day = re.sub(_WEEKDAY, "", text.replace(clock[0], " ") if clock else text)
        if clock is None:
            return any(self._has_day(*each) for each in _days_in(day))
        seconds, precision_s = _seconds_in(clock[1])
        offset = _offset_in(clock[2])
        starts = [datetime(*each, tzinfo=UTC).timestamp() for each in _days_in(day) if each[2]]
        if not day.strip():
            first = self.since // _DAY_S * _DAY_S
            starts = [first - _DAY_S, first, first + _DAY_S]
        moments = [start + seconds for start in starts]
        if offset is not None:
            return any(self.holds(moment - offset, precision_s) for moment in moments)
        # Without a zone, it may be the present anywhere on earth.
        moments = [m for m in moments if self.holds(m - _DAY_S, 2 * _DAY_S)]
        zones = (0, self.utc_offset, *range(-_WIDEST_ZONE_S, _WIDEST_ZONE_S + 1, _ZONE_STEP_S))
        return any(self.holds(moment - zone, precision_s) for moment in moments for zone in zones)

    def _has_day(self, year: int, month: int, day: int) -> bool:
        """A day of 0 stands for the whole month."""
        for offset in (0, self.utc_offset, time.localtime(self.since).tm_gmtoff):
            first, last = (
                date(1970, 1, 1) + timedelta(seconds=moment + offset)
                for moment in (self.since, self._end())
            )
            if first.replace(day=first.day if day else 1) <= date(year, month, day or 1) <= last:
                return True
        return False


def unit_of(text: str) -> int:
    """Tells Unix time in seconds from that in milliseconds, and so on. 0 for other spellings."""
    return len(text.partition(".")[0]) if re.fullmatch(_EPOCH, text) else 0


def _in_digits(text: str) -> str:
    """The spellings without a colon become ISO. Others stay as they are."""
    if re.fullmatch(_REPR, text):
        year, month, day, *clock = map(int, re.findall(r"\d+", text))
        hour, minute, second, *_ = (*clock, 0, 0, 0)
        return f"{year}-{month}-{day}" + f" {hour}:{minute:02}:{second:02}" * bool(clock)
    if re.fullmatch(rf"{_IN_A_NAME}|\d{{8}}|\d{{14}}", text):
        d = re.sub(r"\D", "", text)
        return f"{d[:4]}-{d[4:6]}-{d[6:8]}" + f" {d[8:10]}:{d[10:12]}:{d[12:]}" * (len(d) > 8)
    return text


def _days_in(text: str) -> Iterator[tuple[int, int, int]]:
    """Each way to read it, as 02/01/2027 has two."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    readings = []
    if (named := re.search(_MONTH, text)) and numbers:
        readings = [(numbers[-1], _MONTHS.index(named[0][:3]) + 1, sum(numbers[:-1]))]
    elif len(numbers) == 3 and not re.search("[a-fA-F]", text.replace(" at ", "")):
        a, b, c = numbers
        year = c + 2000 * (c < 100)
        readings = [(a, b, c)] if a > 99 else [(year, a, b), (year, b, a)]
    return (each for each in readings if 1 <= each[1] <= 12)


def _seconds_in(clock: str) -> tuple[int, int]:
    """Since midnight, and how much later it may really have been."""
    hour, minute, *rest = map(int, re.findall(r"\d+", clock))
    if half := re.search("[ap]", clock.lower()):
        hour = hour % 12 + 12 * (half[0] == "p")
    return hour * 3600 + minute * 60 + sum(rest[:1]), 1 if rest else 60


def _offset_in(zone: str) -> int | None:
    if digits := re.sub(r"\D", "", zone):
        return (int(digits[:2]) * 3600 + int(digits[2:]) * 60) * (-1 if "-" in zone else 1)
    return 0 if zone.strip() in ("Z", "UTC", "GMT") else None
