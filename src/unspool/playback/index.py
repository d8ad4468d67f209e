"""Find the recorded call for one that the program makes, as fast on any length of tape."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from unspool.playback.matching import Change, Matcher, canonical, comparable, outline
from unspool.playback.mismatches import Asked
from unspool.playback.tape import Entry, Tape

Buckets = dict[Any, deque[Entry]]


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
        return request if entry.kind == "model" else comparable(request)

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

    def find(self, asked: Asked) -> tuple[Entry, list[Change]] | None:
        key, text = _key(asked), canonical(asked.request)
        first = None
        for entry in self._unused(self._exact.get((key, hash(text)))):
            first = first or entry
            call_id = (
                entry.record.attrs.get("call_id") if entry.kind == "tool" and entry.record else None
            )
            if entry.nested == asked.nested and asked.call_id in (None, call_id):
                return entry, []
        if first is not None:
            return first, []
        unmasked = asked.unmasked()
        masked = self._all if b"[REDACTED:" in text else self._masked
        for entry in chain(
            self._unused(self._similar.get((key, outline(text)))), self._unused(masked.get(key))
        ):
            if (changes := self._matcher.changes(self._request(entry), unmasked)) is not None:
                return entry, changes
        return None

    def _unused(self, bucket: deque[Entry] | None) -> Iterator[Entry]:
        while bucket and bucket[0].number in self._used:
            bucket.popleft()
        return (entry for entry in bucket or () if entry.number not in self._used)


def _key(call: Entry | Asked) -> tuple[Any, ...]:
    # An agent's or a workflow's name may itself hold a fresh id.
    return call.kind, outline("\0".join((call.name, *call.lane)).encode(errors="replace"))
