"""An explanation, as plain data. Every `span` is a span's id, or None for the program itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from unspool.analysis.signals import Signal
from unspool.model.why import Why


@dataclass
class Check:
    """One of the six things to check. `key` is agent, tools, context, selection, call or route.

    It is `empty` where the run has nothing to say to it.
    """

    key: str
    question: str
    answer: str
    spans: list[str] = field(default_factory=list)
    empty: bool = False


@dataclass
class Agent:
    """An agent that ran. `name` is None for model calls that were made outside any agent."""

    name: str | None
    span: str
    models: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    handoffs: list[str] = field(default_factory=list)


@dataclass
class Context:
    """Injected context. `items` are as in a `context` note, with their content shortened."""

    span: str | None
    agent: str | None
    query: Any
    items: list[dict[str, Any]]


@dataclass
class Hop:
    hop: int
    span: str
    name: str
    agent: str | None
    status: str
    summary: str


@dataclass
class Route:
    """A routing decision or a handoff. `next` is a name, a list of names, or None at the end."""

    span: str | None
    source: str | None
    next: Any
    intent: Any = None
    confidence: float | None = None
    mode: str | None = None
    candidates: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class ToolCall:
    """`result` and `error` are one line each; the span has the whole of them.

    `retry` is why the call was to be tried again. `guessed` says that only its result suggests
    the error.
    """

    span: str
    name: str
    agent: str | None
    status: str
    input: Any
    result: str | None
    error: str | None
    retry: str | None = None
    guessed: bool = False


@dataclass
class Pause:
    """A `pause` (waiting or resumed) or an `approval` (waiting, approved or rejected)."""

    span: str | None
    kind: str
    reason: str
    outcome: str
    payload: Any = None
    answer: Any = None


@dataclass
class ExpectedTool:
    """`outcome` is never_offered, not_asked_for, failed or ran.

    It is `not_run` if the call was asked for and has no result, and `unknown` if the tool was not
    called and the run does not say what was offered.
    """

    name: str
    outcome: str
    message: str
    span: str | None = None


@dataclass
class Explanation:
    """`span` is where the trouble began; None for a healthy run.

    `severity` is the run's `status`, but `warning` for a run that is `ok` and has a signal.
    `why` has what `unspool why` has found out about it.
    """

    run: str
    name: str
    status: str
    verdict: str
    span: str | None
    checks: list[Check] = field(default_factory=list)
    expected_tool: ExpectedTool | None = None
    signals: list[Signal] = field(default_factory=list)
    hints: list[Signal] = field(default_factory=list)
    agents: list[Agent] = field(default_factory=list)
    context: list[Context] = field(default_factory=list)
    hops: list[Hop] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    severity: str = "ok"
    why: list[Why] = field(default_factory=list)
