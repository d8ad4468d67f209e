"""A run as a replay needs it: each thing that was asked of the outside, with its answer."""

from __future__ import annotations

from collections.abc import Collection
from math import inf
from typing import Any, NamedTuple

import msgspec

from unspool.model.lines import Line
from unspool.store.reader import RunFile
from unspool.store.records import Attempt, Record, Records

Lane = tuple[str, ...]
# Made anew for each run by clients that talk to OpenAI itself, and without effect on the answer.
_UNCOMPARED = "prompt_cache_key"


class Entry(msgspec.Struct, eq=False):
    """`kind` is `model`, `tool`, `read`, or `output` for a result that is only compared.

    `outcome` is `answered`, `cancelled` (the program gave up) or `open` (the run was cut off).
    A `nested` one lies inside a tool, and is asked for only when that tool runs live.
    """

    kind: str
    name: str
    lane: Lane
    nested: bool
    started: float
    ended: float
    outcome: str = "answered"
    record: Record | None = None
    attempt: Attempt | None = None
    read: Line | None = None
    number: int = 0

    @property
    def required(self) -> bool:
        return self.kind in ("model", "tool") and self.outcome == "answered" and not self.nested


class _Place(NamedTuple):
    lane: Lane
    nested: bool
    in_scope: bool


def model_name(api: str, path: str) -> str:
    """Hosts and path prefixes differ between deployments. Gemini names its model at the end."""
    return f"{api} {path.rstrip('/').rpartition('/')[2]}"


def model_request(body: Any) -> Any:
    return {k: v for k, v in body.items() if k != _UNCOMPARED} if isinstance(body, dict) else body


class Tape:
    """With a `scope`, only what happened in those spans. `entries` are in the order they began."""

    def __init__(self, path: str, scope: Collection[str] = ()) -> None:
        self.path = path
        self.records = records = Records(plain=False)
        records.feed(RunFile(path).read())
        self.id = records.header.id or ""
        self.interrupted = records.exit is None or records.exit.status == "interrupted"
        self._scope = set(scope)
        self._places: dict[str | None, _Place] = {None: _Place((), False, not scope)}
        entries = [entry for record in records.spans.values() for entry in self._entries(record)]
        for line in records.reads:
            if (place := self._place(line.span)).in_scope:
                asker, time = records.spans.get(line.span or ""), line.time
                entry = Entry("read", line.name or "", place.lane, place.nested, time, time)
                entry.record, entry.read = asker, line
                entries.append(entry)
        self.entries = sorted(entries, key=lambda entry: entry.started)
        for number, entry in enumerate(self.entries):
            entry.number = number

    def value(self, raw: msgspec.Raw) -> Any:
        return self.records.unpacker.read(raw)

    def request(self, entry: Entry) -> Any:
        """What was asked, with its type tags."""
        if entry.read is not None:
            return self.value(entry.read.input)
        if entry.attempt is not None:
            return model_request(self.records.fields(entry.attempt.request.data).get("body"))
        assert entry.record is not None
        return self.value(entry.record.output if entry.kind == "output" else entry.record.input)

    def is_cut(self, entry: Entry) -> bool:
        """Whether something of it was left out, so that it cannot be served whole."""
        if entry.attempt is not None:
            lines = [entry.attempt.request, *entry.attempt.responses, *entry.attempt.chunks]
        else:
            lines = [line for line in [entry.read or (entry.record and entry.record.end)] if line]
        return any(line.cut for line in lines)

    def changed_context(self, tool: Record) -> bool:
        """Integrations note the state after each tool that changed the run context."""
        return any(note.kind == "state" for note in tool.notes)

    def stated_status(self, id: str) -> str | None:
        end = self.records.spans[id].end
        return (end.status or ("failed" if end.error else "ok")) if end else None

    def ancestors(self, id: str | None) -> list[Record]:
        """The span and those above it, nearest first."""
        found: dict[str, Record] = {}
        while id is not None and id not in found and id in self.records.spans:
            found[id] = self.records.spans[id]
            id = found[id].parent
        return list(found.values())

    def _place(self, id: str | None) -> _Place:
        """Where things are that happen directly inside this span."""
        if id in self._places:
            return self._places[id]
        parent = self.records.spans[id].parent if id in self.records.spans else None
        chain = (
            self.ancestors(id)[::-1]
            if parent not in self._places
            else [self.records.spans.get(id or "")]
        )
        place = self._places[parent if parent in self._places else None]
        for record in filter(None, chain):
            lane, nested, in_scope = place
            if record.id in self._scope and not in_scope:
                lane, nested, in_scope = (), False, True
            lane = (*lane, record.name) if record.kind in ("agent", "step") else lane
            place = self._places[record.id] = _Place(lane, nested or _is_served(record), in_scope)
        return place

    def _entries(self, record: Record) -> list[Entry]:
        place, end = self._place(record.id), record.end
        if not place.in_scope:
            return []
        nested = self._place(record.parent).nested and record.id not in self._scope
        nested = nested or bool(record.attrs.get("for_storage"))
        entry = Entry("tool", record.name, place.lane, nested, record.started, inf, record=record)
        if end is not None:
            entry.ended = end.time
        if record.attempts:
            return [self._attempt(entry, attempt) for attempt in record.attempts]
        if record.attrs.get("taped") and (end is not None or "raised" in record.attrs):
            return [entry]
        if _is_served(record):
            entry.outcome = _unanswered(record)
            return [entry]
        if record.kind in ("workflow", "model") and end is not None and end.status != "interrupted":
            entry.kind, entry.name = "output", f"{record.kind} {record.name}"
            return [entry]
        return []

    def _attempt(self, span_entry: Entry, attempt: Attempt) -> Entry:
        record = span_entry.record
        assert record is not None
        sent = self.records.unpacker.read_fields(attempt.request.data, ("api", "path"))
        name = model_name(str(sent.get("api")), str(sent.get("path")))
        entry = msgspec.structs.replace(span_entry, kind="model", name=name, attempt=attempt)
        entry.started = attempt.request.time
        entry.ended = max((line.time for line in attempt.responses + attempt.chunks), default=inf)
        if not attempt.responses:
            entry.outcome = "open"
        elif bytes(attempt.responses[0].data) == b'{"abandoned":true}':
            entry.outcome = _unanswered(record)
        return entry


def _is_served(record: Record) -> bool:
    """A tool that was cut short never got its mark, so its kind has to tell."""
    if record.attrs.get("taped"):
        return True
    if record.kind not in ("tool", "retrieval") or record.attrs.get("rerun"):
        return False
    end = record.end
    timed_out = end is not None and b'"ToolTimeoutError"' in bytes(end.error)
    return end is None or end.status in ("cancelled", "interrupted") or timed_out


def _unanswered(record: Record) -> str:
    return "open" if record.end is None or record.end.status == "interrupted" else "cancelled"
