"""What is new in every run, and so is no difference: generated ids, and the present time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from unspool.model.runs import Run
from unspool.values.volatile import REPR_OR_COMPACT, in_iso

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_CANDIDATE = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?P<id>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
            | (?:call|toolu|srvtoolu|msg|resp|fc|rs|req|chatcmpl|trace|span)[_-]
                (?=[A-Za-z0-9_]{0,40}\d|[A-Za-z]{16})[A-Za-z0-9_]{6,80}
            | [0-9a-f]{32}(?![0-9a-f])
            | (?<=at\ )0x[0-9a-f]{6,16}
            | (?:127\.0\.0\.1|localhost):\d{4,5})
        | (?P<epoch>1\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\d))
    """
    f"| (?P<time>(?-x:{_ISO}|{REPR_OR_COMPACT})))",
    re.VERBOSE,
)
ID_FIELDS = ("call_id", "tool_call_id", "tool_use_id", "request_id")
_ID_FIELD = re.compile(rf'("(?:{"|".join(ID_FIELDS)})\\?": ?)(?:\\?"[^"\\]{{0,80}}\\?"|\d+)')
_CLOCK_SLACK_S = 300
_WIDEST_ZONE_S = 14 * 3600
_encode = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


class Freshness:
    """A time is fresh if it falls in either run: the time of a flight is still compared."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._periods = [(run.started, run.started + (run.duration_s or 0)) for run in runs]
        moments = [datetime.fromtimestamp(t, UTC) for period in self._periods for t in period]
        self._days = {str(day.date()) for utc in moments for day in (utc, utc.astimezone())}

    def steady(self, value: Any) -> str:
        """A text that is equal for values that differ only in what is fresh."""
        try:
            text = _encode(value).decode()
        except UnicodeEncodeError:
            text = ascii(value)
        return self.masked(_ID_FIELD.sub(r"\1_", text))

    def masked(self, text: str) -> str:
        return _CANDIDATE.sub(lambda found: self._mask(found) or found[0], text)

    def pieces(self, text: str) -> Iterator[tuple[str, str]]:
        """Each fresh piece of a text, after its kind: `id` or `time`."""
        for found in _CANDIDATE.finditer(text):
            if self._mask(found):
                yield "id" if found["id"] else "time", found[0]

    def _mask(self, found: re.Match[str]) -> str | None:
        if found["id"]:
            return "<id>"
        try:
            text = in_iso(found[0])
        except ValueError:
            return None
        if text in self._days:
            return "<today>"
        is_now = self._is_now(float(text[:10])) if found["epoch"] else self._reads_now(text)
        return "<now>" if is_now else None

    def _reads_now(self, text: str) -> bool:
        try:
            moment = datetime.fromisoformat(text)
            if moment.tzinfo or self._is_now(moment.timestamp()):
                return self._is_now(moment.timestamp())
            # A clock gives fractions of a second, and may be that of a machine in any time zone.
            zone = _WIDEST_ZONE_S if moment.microsecond else 0
            return self._is_now(moment.replace(tzinfo=UTC).timestamp(), zone)
        except (ValueError, OverflowError, OSError):
            return False

    def _is_now(self, time: float, leeway_s: float = 0) -> bool:
        slack = _CLOCK_SLACK_S + leeway_s
        return any(start - slack <= time <= end + slack for start, end in self._periods)
