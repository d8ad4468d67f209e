"""Whether a call is the one that was recorded, and in what it is allowed to differ."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec

from unspool.model.events import TAG
from unspool.model.tags import MASK_PATTERN
from unspool.playback import tracebacks
from unspool.playback.commits import with_hashes
from unspool.values.volatile import UUID, VOLATILE, is_now, is_uuid

# (recorded, now)
Change = tuple[str, str]

_OTHER_FRAMES = ("the frames of a traceback", "those of the served exception")
_MASK = re.compile(f"({MASK_PATTERN})")
_NUMBER = re.compile(r"[\w ().+/-]{7,45}")
# What a mask may stand for. One of the user's own rules may stand for anything.
_REPLACED = {
    "[REDACTED:email]": re.compile(r"\S{1,320}"),
    "[REDACTED:secret]": re.compile(r"(?:\S+; )*+(?:[A-Z]\w+ )?\S+|-----BEGIN.*", re.DOTALL),
    **{f"[REDACTED:{kind}]": re.compile(r"\S+") for kind in ("api_key", "token", "password")},
    **{f"[REDACTED:{kind}]": _NUMBER for kind in ("phone", "card", "ssn", "iban")},
}
canonical = msgspec.json.Encoder(order="sorted").encode


def as_coarse_as(recorded: Any, now: Any) -> Any:
    """`now` without the content that the recording lacks. Both have their tags."""
    if type(recorded) is list and type(now) is list and len(recorded) == len(now):
        return [as_coarse_as(*pair) for pair in zip(recorded, now, strict=True)]
    if type(now) is not dict:
        return now
    if now.get(TAG) in ("subclass", "library") and not _has_class(recorded):
        return as_coarse_as(recorded, now["v"])
    if type(recorded) is not dict:
        return now
    if recorded.get(TAG) == "opaque" and "digest" not in recorded:
        return recorded if recorded.get("class") == now.get("class") else now
    unrecorded = {"fields", "with"} - recorded.keys() if TAG in now else set()
    return {k: as_coarse_as(recorded.get(k), v) for k, v in now.items() if k not in unrecorded}


def _has_class(value: Any) -> bool:
    return type(value) is dict and TAG in value and "class" in value


def outline(text: bytes) -> int:
    """The same for two calls that differ only in what may differ."""
    return hash(VOLATILE.sub("", text.decode().partition(tracebacks.HEADING)[0]))


class Matcher:
    """`fresh` maps each recorded UUID to the one that the program made in its place."""

    def __init__(
        self,
        recorded_from: float,
        recorded_until: float,
        replayed_from: float,
        utc_offset: float = 0,
    ) -> None:
        self.fresh: dict[str, str] = {}
        self.commits: dict[str, str] = {}  # The same, for the hashes of commits.
        self._taken: set[str] = set()
        self._then, self._since = (recorded_from, recorded_until, utc_offset), replayed_from
        self._given: list[Any] = []
        self._from_outside: set[str] = set()
        self.moved: Callable[[str], str] | None = None  # Gives a text this replay's paths.

    def gave(self, answer: Any) -> Any:
        """The answer with this replay's UUIDs. Any other UUID in it is data, and stays."""
        self._given.append(answer)
        if not (self.fresh or self.moved or self.commits):
            return answer
        text = with_hashes(msgspec.json.encode(answer).decode(), self.commits)
        text = self.moved(text) if self.moved else text
        return msgspec.json.decode(UUID.sub(lambda id: self.fresh.get(id[0], id[0]), text))

    def as_recorded(self, request: Any) -> Any:
        """With the recording's hashes for the commits that were made again."""
        if not self.commits:
            return request
        back = {now: recorded for recorded, now in self.commits.items()}
        return msgspec.json.decode(with_hashes(msgspec.json.encode(request).decode(), back))

    def changes(self, recorded: Any, now: Any) -> list[Change] | None:
        """None if they are not the same call."""
        found: list[Change] = []
        return found if self._fits(recorded, now, found) else None

    def same(self, recorded: Any, now: Any) -> bool:
        return self.changes(recorded, now) is not None

    def blurred(self, recorded: str, now: str) -> tuple[str, str]:
        """Both texts with a placeholder for each allowed change, so that the others stand out."""
        allowed: list[Change] = []
        placeholders: dict[int, str] = {}
        pairs = zip(VOLATILE.findall(recorded), VOLATILE.findall(now), strict=False)
        for position, (old, new) in enumerate(pairs):
            if old != new and ((old, new) in allowed or self._may_change(old, new, allowed)):
                allowed.append((old, new))
                placeholders[position] = "<uuid>" if is_uuid(old) else "<now>"

        def blur(text: str) -> str:
            positions = count()
            return VOLATILE.sub(lambda found: placeholders.get(next(positions), found[0]), text)

        return blur(recorded), blur(now)

    def accept(self, changes: list[Change]) -> None:
        for recorded, now in changes:
            if is_uuid(recorded):
                self.fresh[recorded] = now
                self._taken.add(now)

    def _fits(self, recorded: Any, now: Any, found: list[Change]) -> bool:
        if recorded == now:
            return True
        kind = type(recorded)
        if kind is str and type(now) is str:
            if tracebacks.HEADING in recorded:
                bare = tracebacks.without_frames(recorded), tracebacks.without_frames(now)
                if bare != (recorded, now):
                    found += [_OTHER_FRAMES] * (_OTHER_FRAMES not in found)
                    recorded, now = bare
            return self._text_fits(recorded, now, found) or self._text_fits(now, recorded, None)
        if recorded in ("[REDACTED:field]", "[REDACTED:secret]") or now == "[REDACTED:field]":
            return True
        if (
            kind in (int, float, str)
            and type(now) in (int, float)
            and (kind is not str or "[RED" in recorded)
        ):
            return self._text_fits(str(recorded), str(now), found)
        if kind is not type(now) or kind not in (list, dict) or len(recorded) != len(now):
            return False
        if kind is list:
            return all(self._fits(a, b, found) for a, b in zip(recorded, now, strict=True))
        named = recorded.keys() == now.keys()
        pairs = (
            ((v, now[k]) for k, v in recorded.items())
            if named
            else zip(map(list, recorded.items()), map(list, now.items()), strict=True)
        )
        return all(self._fits(a, b, found) for a, b in pairs)

    def _text_fits(self, recorded: str, now: str, found: list[Change] | None) -> bool:
        """Without `found`, only masks are looked at: a served mask may come back in a request."""
        if masks_fit(recorded, now):
            return True
        if found is None or not masks_fit(VOLATILE.sub("\0", recorded), VOLATILE.sub("\0", now)):
            return False
        before, after = VOLATILE.findall(recorded), VOLATILE.findall(now)
        if len(before) != len(after):
            return False
        for change in zip(before, after, strict=True):
            if change[0] != change[1] and change not in found:
                if not self._may_change(*change, found):
                    return False
                found.append(change)
        return True

    def _may_change(self, recorded: str, now: str, found: list[Change]) -> bool:
        if not is_uuid(recorded) or not is_uuid(now):
            return is_now(recorded, *self._then) and is_now(now, self._since, time.time())
        if recorded in self.fresh:
            return self.fresh[recorded] == now
        while self._given:
            self._from_outside.update(UUID.findall(msgspec.json.encode(self._given.pop()).decode()))
        paired = now in self._taken or any(a == recorded or b == now for a, b in found)
        return not paired and self._from_outside.isdisjoint((recorded, now))


def masks_fit(masked: str, text: str) -> bool:
    first, *rest = _MASK.split(masked)
    if not rest or not text.startswith(first):
        return masked == text
    position = len(first)
    for index in range(0, len(rest), 2):
        mask, following = rest[index], rest[index + 1]
        start = position + (len(mask) if text.startswith(mask, position) else 1)
        last = index + 2 == len(rest)
        end = len(text) - len(following) if last else text.find(following, start)
        if end < start or not text.startswith(following, end):
            return False
        replaced = text[position:end]
        if replaced != mask and mask in _REPLACED and not _REPLACED[mask].fullmatch(replaced):
            return False
        position = end + len(following)
    return True
