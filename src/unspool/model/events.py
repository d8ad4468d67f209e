"""The vocabulary of a run file, and its lines as readers and listeners see them."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

FORMAT_VERSION = 1

SpanKind = Literal[
    "workflow", "agent", "step", "model", "tool", "handoff", "guardrail", "retrieval", "custom"
]
NoteKind = Literal[
    "text",
    "route",
    "context",
    "state",
    "pause",
    "resume",
    "retry",
    "validation",
    "checkpoint",
    "approval",
    "artifact",
    "graph",
    "snapshot",
]
Status = Literal["running", "ok", "failed", "warning", "paused", "cancelled", "interrupted"]

SPAN_KINDS: tuple[str, ...] = SpanKind.__args__  # type: ignore[attr-defined]
NOTE_KINDS: tuple[str, ...] = NoteKind.__args__  # type: ignore[attr-defined]
STATUSES: tuple[str, ...] = Status.__args__  # type: ignore[attr-defined]

# The two keys that give a JSON object a special meaning inside a recorded value.
TAG = "$t"
REF = "$v"

ABSENT = msgspec.Raw()


class Line(msgspec.Struct, gc=False):
    """One line of a run file. Payloads stay undecoded until somebody asks for them."""

    type: str
    time: float = 0.0
    span: str | None = None
    parent: str | None = None
    id: str | None = None
    kind: str | None = None
    name: str | None = None
    status: str | None = None
    input: msgspec.Raw = ABSENT
    output: msgspec.Raw = ABSENT
    error: msgspec.Raw = ABSENT
    attrs: msgspec.Raw = ABSENT
    data: msgspec.Raw = ABSENT
    cut: bool = False


class Event(msgspec.Struct, frozen=True):
    """One thing that happened, whole and already redacted.

    `data` holds the line's other fields (`kind`, `parent`, `input`, `output`, ...) as plain JSON.
    """

    type: str
    time: float
    span: str | None
    name: str | None
    data: dict[str, Any]
    run: str
