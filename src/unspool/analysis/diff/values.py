"""Compare recorded values, leaving out what is new in every run: fresh ids and the time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from unspool.model.runs import Run
from unspool.model.text import as_text, printable

_FRESH = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?P<id>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
            | (?:call|toolu|srvtoolu|msg|resp|fc|rs|req|chatcmpl|trace|span)[_-]
                (?=[A-Za-z0-9_]{0,40}\d|[A-Za-z]{16})[A-Za-z0-9_]{6,80}
            | [0-9a-f]{32}(?![0-9a-f])
            | (?<=at\ )0x[0-9a-f]{6,16}
            | (?:127\.0\.0\.1|localhost):\d{4,5})
        | (?P<time>\d{4}-\d\d-\d\d(?:[T\ ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?)
        | (?P<epoch>1\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\d))
    )""",
    re.VERBOSE,
)
_FRESH_FIELD = re.compile(
    r'("(?:timestamp|created_at|updated_at|(?:tool_)?call_id|tool_use_id|request_id)\\?": ?)'
    r'(?:\\?"[^"\\]{0,80}\\?"|[\d.]+)'
)
_CLOCK_SLACK_S = 300
_SHOWN_BEFORE, _SHOWN_AFTER = 40, 120
_encode = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


class Comparer:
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
        return _FRESH.sub(self._replace, _FRESH_FIELD.sub(r"\1_", text))

    def same(self, a: Any, b: Any) -> bool:
        return bool(a == b) or self.steady(a) == self.steady(b)

    def locate(self, a: Any, b: Any) -> tuple[str, str | None, str | None]:
        """The path to the first difference of two values, and the text around it in each."""
        path = ""
        while True:
            if isinstance(a, dict) and isinstance(b, dict):
                for key in {**a, **b}:
                    if key not in a or key not in b:
                        return f"{path}.{key}".lstrip("."), _start(a, key), _start(b, key)
                    if not self.same({key: a[key]}, {key: b[key]}):
                        path, a, b = f"{path}.{key}", a[key], b[key]
                        break
                else:
                    break
            elif isinstance(a, list) and isinstance(b, list):
                differing = (
                    i for i, pair in enumerate(zip(a, b, strict=False)) if not self.same(*pair)
                )
                index = next(differing, min(len(a), len(b)))
                path += f"[{index}]" if max(len(a), len(b)) > 1 else ""
                if index in (len(a), len(b)):
                    return (
                        path.lstrip("."),
                        _start(dict(enumerate(a)), index),
                        _start(dict(enumerate(b)), index),
                    )
                a, b = a[index], b[index]
            else:
                break
        if a is None or b is None:
            return (
                path.lstrip("."),
                None if a is None else _excerpt(as_text(a)),
                None if b is None else _excerpt(as_text(b)),
            )
        if as_text(a) == as_text(b):  # Such as 5 and "5".
            return path.lstrip("."), _excerpt(self.steady(a)), _excerpt(self.steady(b))
        texts = [as_text(a), as_text(b)]
        if len(max(texts, key=len)) > _SHOWN_AFTER:
            texts = [_FRESH.sub(self._replace, text) for text in texts]
        differing = (i for i, (x, y) in enumerate(zip(*texts, strict=False)) if x != y)
        at = next(differing, min(map(len, texts)))
        return path.lstrip("."), _excerpt(texts[0], at), _excerpt(texts[1], at)

    def _replace(self, match: re.Match[str]) -> str:
        text = match[0]
        if match["id"]:
            return "<id>"
        if match["epoch"]:
            return "<now>" if self._is_now(float(text[:10])) else text
        if text in self._days:
            return "<today>"
        try:
            moment = datetime.fromisoformat(text)
            readings = [moment] if moment.tzinfo else [moment, moment.replace(tzinfo=UTC)]
            fresh = moment.microsecond or any(self._is_now(r.timestamp()) for r in readings)
        except (ValueError, OverflowError, OSError):
            return text
        return "<now>" if fresh else text

    def _is_now(self, time: float) -> bool:
        return any(a - _CLOCK_SLACK_S <= time <= b + _CLOCK_SLACK_S for a, b in self._periods)


def _start(values: dict[Any, Any], key: Any) -> str | None:
    return _excerpt(as_text(values[key])) if key in values else None


def _excerpt(text: str, at: int = 0) -> str:
    start = max(0, at - _SHOWN_BEFORE) if len(text) > _SHOWN_AFTER else 0
    end = at + _SHOWN_AFTER
    shown = printable(text[start:end]).replace("\n", "\\n")
    return ("…" if start else "") + shown + ("…" if end < len(text) else "")
