"""The vocabulary of a run file: its version, kinds, statuses and special keys."""

from __future__ import annotations

from typing import Final, Literal

FORMAT_VERSION = 2
SHORT_ID = 8

SpanKind = Literal[
    "workflow",
    "agent",
    "step",
    "model",
    "tool",
    "handoff",
    "guardrail",
    "retrieval",
    "custom",
    "http",
    "command",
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
    "output",
    "file",
    "log",
]
Status = Literal["running", "ok", "failed", "warning", "paused", "cancelled", "interrupted"]

SPAN_KINDS: tuple[str, ...] = SpanKind.__args__  # type: ignore[attr-defined]
NOTE_KINDS: tuple[str, ...] = NoteKind.__args__  # type: ignore[attr-defined]
STATUSES: tuple[str, ...] = Status.__args__  # type: ignore[attr-defined]

# The type of a span's error when its framework stopped it and raised nothing.
STOPPED_EARLY = "StoppedEarly"

# The two keys that give a JSON object a special meaning inside a recorded value.
TAG = "$t"
REF = "$v"


class Lacks:
    """What a recording may be without, so that a replay can neither serve nor compare it."""

    COMMANDS: Final = "commands"
    STDIN: Final = "stdin"
    SENT_VALUES: Final = "sent_values"
    OBJECT_CONTENT: Final = "object_content"
    SOME_MODEL_CALLS: Final = "some_model_calls"
