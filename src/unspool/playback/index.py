"""Find the recorded call for one that the program makes, as fast on any length of tape."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from unspool.model.events import Lacks
from unspool.model.keys import Attr
from unspool.model.tags import comparable
from unspool.playback.asked import Asked
from unspool.playback.matching import Change, Matcher, as_coarse_as, canonical, outline
from unspool.playback.tape import CALLS, Entry, Tape

Buckets = dict[Any, deque[Entry]]
Fitting = Iterator[tuple[Entry, list[Change]]]
# How many equal calls are looked through for the one that was made in the same place.
_MAX_RIVALS = 500


class Found(NamedTuple):
    """It `is_guess` where equal calls were made at the same time, and nothing tells them apart."""

    entry: Entry
    changes: list[Change]
    is_guess: bool


class Index:
    """Equal content first; then what differs only in UUIDs and times; then what masks may fit."""

    def __init__(self, tape: Tape, matcher: Matcher, used: set[int]) -> None:
        self._tape, self._matcher, self._used = tape, matcher, used
        self._exact: Buckets = defaultdict(deque)
        self._masked: Buckets = defaultdict(deque)
        for entry in tape.entries:
            text = canonical(self._request(entry))
            self._exact[_key(entry), hash(text)].append(entry)
            if b"[REDACTED:" in text:
                self._masked[_key(entry)].append(entry)

    def _request(self, entry: Entry) -> Any:
        request = self._tape.request(entry)
        return request if entry.kind == "model" else comparable(request, entry.kind != "output")

    @cached_property
    def _similar(self) -> Buckets:
        buckets: Buckets = defaultdict(deque)
        for entry in self._tape.entries:
            buckets[_key(entry), outline(canonical(self._request(entry)))].append(entry)
        return buckets

    @cached_property
    def _all(self) -> Buckets:
        buckets: Buckets = defaultdict(deque)
        for entry in self._tape.entries:
            buckets[_key(entry)].append(entry)
        return buckets

    def find(self, asked: Asked) -> Found | None:
        text = canonical(asked.request)
        equal = self._unused(self._exact.get((_key(asked), hash(text))))
        return (
            self._best(asked, ((entry, []) for entry in equal))
            or self._best(asked, self._tolerably_equal(asked, text))
            or self._best(asked, self._equal_where_known(asked))
        )

    def _tolerably_equal(self, asked: Asked, text: bytes) -> Fitting:
        key, unmasked = _key(asked), asked.unmasked()
        masked = self._all if b"[REDACTED:" in text else self._masked
        similar = self._similar.get((key, outline(text)))
        seen = set()
        for entry in chain(self._unused(similar), self._unused(masked.get(key))):
            if entry.number not in seen:
                seen.add(entry.number)
                if (changes := self._matcher.changes(self._request(entry), unmasked)) is not None:
                    yield entry, changes

    def _equal_where_known(self, asked: Asked) -> Fitting:
        """A recording may lack objects' content, and a shared argument is caught half changed."""
        if asked.kind in ("model", "http", "command"):
            return
        typed, whole = asked.typed(), asked.kind != "output"
        for entry in self._unused(self._all.get(_key(asked))):
            recorded = self._tape.request(entry)
            now = as_coarse_as(recorded, typed) if self._tape.lacks(Lacks.OBJECT_CONTENT) else typed
            pair = [comparable(each, whole) for each in (recorded, now)]
            for name in self._tape.in_flux(entry, "arguments"):
                for arguments in (each for each in pair if isinstance(each, dict)):
                    arguments.pop(name, None)
            if (changes := self._matcher.changes(*pair)) is not None:
                yield entry, changes

    def _best(self, asked: Asked, fitting: Fitting) -> Found | None:
        best: tuple[Entry, list[Change]] | None = None
        best_likeness: tuple[bool, ...] = ()
        is_guess = False
        same_owner = (each for each in fitting if not other_fields(self._tape, each[0], asked))
        for entry, changes in islice(same_owner, _MAX_RIVALS):
            if (
                best
                and all(best_likeness[:-1])
                and not _may_rival(asked, best, best_likeness, entry)
            ):
                break
            likeness = _likeness(entry, asked)
            if best is None or likeness > best_likeness:
                best, best_likeness, is_guess = (entry, changes), likeness, False
            elif likeness == best_likeness and not is_guess:
                is_guess = self._could_be_swapped(best[0], entry)
        return Found(*best, is_guess) if best else None

    def _could_be_swapped(self, one: Entry, other: Entry) -> bool:
        if one.kind not in CALLS or other.started >= one.ended:
            return False
        return self._tape.answer_bytes(one) != self._tape.answer_bytes(other)

    def _unused(self, bucket: deque[Entry] | None) -> Iterator[Entry]:
        while bucket and bucket[0].number in self._used:
            bucket.popleft()
        return (entry for entry in bucket or () if entry.number not in self._used)


def _may_rival(
    asked: Asked, best: tuple[Entry, list[Change]], likeness: tuple[bool, ...], later: Entry
) -> bool:
    """Whether a call after one that fits is still worth a look."""
    if later.started < best[0].ended:
        return not (likeness[-1] and asked.branch)
    return not likeness[-1] and bool(later.branch)


def _likeness(entry: Entry, asked: Asked) -> tuple[bool, ...]:
    """What speaks for one of several equal calls, weightiest first."""
    attrs = entry.record.attrs if entry.record and entry.kind == "tool" else {}
    owner = {name: digest for name, _, digest in attrs.get(Attr.SELF, ())}
    return (
        entry.nested == asked.nested,
        asked.call_id in (None, attrs.get(Attr.CALL_ID)),
        all(owner.get(name, digest) == digest for name, _, digest in asked.owner),
        entry.branch == asked.branch,
    )


def other_fields(tape: Tape, entry: Entry, asked: Asked) -> list[str]:
    """The fields of a method's `self` that are not as they were in this recorded call."""
    if not asked.owner or entry.record is None:
        return []
    recorded = {name: digest for name, digest, _ in entry.record.attrs.get(Attr.SELF, ())}
    pairs = ((name, digest, recorded.get(name, "")) for name, digest, _ in asked.owner)
    differing = [name for name, now, then in pairs if now and then.isalnum() and now != then]
    return differing and [name for name in differing if name not in tape.in_flux(entry, "self")]


def _key(call: Entry | Asked) -> tuple[Any, ...]:
    # An agent's or a workflow's name may itself hold a fresh id.
    return call.kind, outline("\0".join((call.name, *call.lane)).encode(errors="replace"))
