"""The shapes of a span's detail and of a chat, as the inspector is sent them."""

from __future__ import annotations

from typing import Annotated, Any, NotRequired, TypedDict

from unspool.analysis.context_window import Window
from unspool.analysis.conversations import Reading
from unspool.analysis.told import Told
from unspool.model.messages import Message, ToolSpec
from unspool.model.runs import ErrorInfo, ModelJson, Totals


class Note(TypedDict):
    """It also has whatever fields the program passed, so none of those can be relied on."""

    kind: str
    time: str


class Conversation(TypedDict):
    """`new` has the positions of the messages added since the call that it continues."""

    messages: list[Message]
    reply: list[Message]
    new: list[int] | None
    reading: Reading
    tools: list[ToolSpec]
    settings: dict[str, Any]


class Artifact(TypedDict):
    name: str
    size: int
    kept: bool


class SnapshotNode(TypedDict):
    id: str
    name: str
    kind: str
    data: Any


class SnapshotEdge(TypedDict):
    source: str
    target: str
    label: str


class Snapshot(TypedDict):
    nodes: list[SnapshotNode]
    edges: list[SnapshotEdge]


class StoreChanges(TypedDict):
    """`changed` has each node as it was, and as it is."""

    added: list[SnapshotNode]
    changed: list[tuple[SnapshotNode, SnapshotNode]]
    removed: list[SnapshotNode]
    added_edges: list[SnapshotEdge]
    removed_edges: list[SnapshotEdge]


class CommandFacts(TypedDict):
    """A stream is None where it was not kept."""

    line: str
    folder: str | None
    input: str | None
    stdout: str | None
    stderr: str | None
    exit_status: int | None
    runs_again: str | None
    ran_again: str | None


# The sign, the number in its own version of the file, and the text. A hunk begins with `@`.
DiffLine = tuple[str, int | None, str]


class FileDiff(TypedDict):
    """One change to a file. `remark` says why it has no lines."""

    path: str
    span: str | None
    how: str
    added: int
    removed: int
    lines: list[DiffLine]
    remark: str | None


class Detail(TypedDict):
    """What the panel shows of a span or the run. `tool` is as it was described to the model.

    `changes` has the path and the number of each change to a file. `receipt` is a replay's.
    `actions` are what the inspector's owner can do here, each with the command that does it too.
    """

    span: str | None
    error: ErrorInfo | None
    attrs: dict[str, Any]
    notes: list[Annotated[dict[str, Any], Note]]
    totals: Totals
    state: dict[str, Any]
    artifacts: list[Artifact]
    snapshot: int | None
    store_changes: StoreChanges | None
    store_other_hops: int
    context: Annotated[dict[str, Any], Note] | None
    contexts: list[Annotated[dict[str, Any], Note]]
    commands: dict[str, str]
    actions: dict[str, str]
    changes: list[tuple[str, int]]
    command: NotRequired[CommandFacts]
    receipt: NotRequired[list[str]]
    input: NotRequired[Any]
    output: NotRequired[Any]
    model: NotRequired[ModelJson]
    window: NotRequired[Window | None]
    conversation: NotRequired[Conversation]
    tool: NotRequired[ToolSpec | None]
    told: NotRequired[Told | None]
    model_s: NotRequired[float]
    tool_s: NotRequired[float]


class Turn(TypedDict):
    run: str
    spans: list[str]
    user: str | None
    reply: str | None
    pause: str | None
    error: str | None
    status: str
    started: str
    duration_s: float | None
