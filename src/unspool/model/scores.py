"""A score is what somebody thinks of a run or a span. A run's scores are a log that only grows.

An edit or a removal is a new line that names the one it replaces, so logs merge as a union by id.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypedDict

from unspool.model.foreign import derived_id
from unspool.model.keys import Info
from unspool.model.lines import MAX_TIME

Value = bool | int | float | str | None
EVAL_AUTHOR = "unspool eval"


class ScoreJson(TypedDict):
    id: str
    run: str
    span: str | None
    name: str
    value: Value
    comment: str | None
    author: str
    time: str
    replaces: str | None


@dataclass(frozen=True)
class Score:
    """`span` is an id, or None for the whole run. With the value None it is a bare comment.

    `time` is in Unix seconds. A line that is `removed` only ends the one that it `replaces`.
    """

    id: str
    run: str
    span: str | None
    name: str
    value: Value
    comment: str | None
    author: str
    time: float
    replaces: str | None = None
    removed: bool = False

    @property
    def number(self) -> float | None:
        """True is 1 and false is 0."""
        return None if self.value is None or isinstance(self.value, str) else float(self.value)

    @property
    def is_from_an_eval(self) -> bool:
        """On a team's server the author is the name of the token that pushed it."""
        return self.author == EVAL_AUTHOR or self.id == eval_score_id(self.run, self.name)

    def to_json(self) -> ScoreJson:
        """One item of `scores --json`."""
        return {
            "id": self.id,
            "run": self.run,
            "span": self.span,
            "name": self.name,
            "value": self.value,
            "comment": self.comment,
            "author": self.author,
            "time": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds"),
            "replaces": self.replaces,
        }


def eval_score_id(run: str, name: str) -> str:
    return derived_id(run, EVAL_AUTHOR, name)


def unseen(lines: Iterable[Score], log: Iterable[Score] = ()) -> list[Score]:
    """The lines that the log lacks, each once."""
    known, found = {line.id for line in log}, []
    for line in lines:
        if line.id not in known:
            known.add(line.id)
            found.append(line)
    return found


def current(log: Iterable[Score]) -> list[Score]:
    """The scores that stand, oldest first. A line replaces only one of the same author."""
    lines = unseen(log)
    replaced = {(line.replaces, line.author) for line in lines}
    standing = (s for s in lines if not s.removed and (s.id, s.author) not in replaced)
    return sorted(standing, key=lambda score: score.time)


def by_name(scores: Iterable[Score]) -> dict[str, Value]:
    """One value for each name: the mean of several numbers, or else the newest value."""
    named: dict[str, list[Score]] = {}
    for score in scores:
        if score.value is not None:
            named.setdefault(score.name, []).append(score)
    found = {}
    for name, members in named.items():
        numbers = [score.number for score in members if score.number is not None]
        mean = round(math.fsum(numbers) / len(numbers), 6) if len(set(numbers)) > 1 else None
        found[name] = members[-1].value if mean is None else mean
    return found


def imported_scores(run: str, started: float, info: Mapping[str, Any]) -> list[Score]:
    """Those in the `scores` of an imported run's header: with our fields, or with Langfuse's."""
    stated = info.get(Info.SCORES)
    return [
        _imported(fields, derived_id(run, "score", position), run, started, info)
        for position, fields in enumerate(stated if isinstance(stated, list) else ())
        if isinstance(fields, dict) and fields.get("name")
    ]


def _imported(
    fields: dict[str, Any], id: str, run: str, started: float, info: Mapping[str, Any]
) -> Score:
    def text(*names: str) -> str | None:
        return next((str(fields[name]) for name in names if fields.get(name)), None)

    time = started
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text("time", "timestamp") or "")
        stated = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        time = stated if 0 <= stated <= MAX_TIME else started
    span = text("span")
    if observation := (text("observationId", "observation_id") or "").strip().lower():
        is_ours = len(observation) == 16 and not observation.strip("0123456789abcdef")
        span = observation if is_ours else derived_id(observation)
    value, kind = fields.get("value"), (text("dataType", "data_type") or "").upper()
    if kind == "BOOLEAN" and value in (0, 1):
        value = bool(value)
    elif kind != "NUMERIC":
        value = text("stringValue", "string_value", "longStringValue") or value
    if not isinstance(value, Value) or (isinstance(value, int | float) and not abs(value) < 1e15):
        value = str(value)
    author = text("author", "authorUserId", "author_user_id") or str(
        info.get(Info.IMPORTED, "import")
    )
    return Score(id, run, span, str(fields["name"]), value, text("comment"), author, time)
