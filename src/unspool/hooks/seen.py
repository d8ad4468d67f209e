"""What an integration says of a call as it begins, and what it is told as the call ends.

A hook's `see` function gets the `Call`, and returns a `Seen`, or None to leave the call alone. To
hear of the end too, it is a generator: `end = yield Seen(...)`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from typing import Any

from unspool.calls.arguments import Call
from unspool.model.keys import Attr
from unspool.recorder.spans import UNSET, OpenSpan


class Seen:
    """docs/guides/write-an-integration.md explains each field."""

    def __init__(
        self,
        name: str = "",
        input: Any = UNSET,
        *,
        attrs: dict[str, Any] | None = None,
        notes: dict[str, dict[str, Any]] | None = None,
        group: Any = None,
        each: Callable[[Any], object] | None = None,
        span: OpenSpan | None = None,
        call_id: str | None = None,
        context: Any = None,
        state: Any = UNSET,
        function: Any = None,
        changing: dict[str, Any] | None = None,
        reenter: bool = False,
        kind: str | None = None,
        turns: bool = False,
        follow: Callable[[Any, Any], object] | None = None,
        parent: OpenSpan | None = None,
        resumes: Any = None,
    ) -> None:
        self.name, self.input, self.notes, self.each, self.span = name, input, notes, each, span
        self.attrs = dict(attrs or ())
        if resumes is not None:
            self.notes = {**(notes or {}), "resume": {"token": str(resumes)}}
        if group is not None:
            self.attrs[Attr.GROUP] = str(group)
        if call_id:
            self.attrs[Attr.CALL_ID] = call_id
        if reenter and kind is None:
            self.attrs[Attr.REENTERED] = True
        self.context, self.function, self.reenter = context, function, reenter
        self.changing = changing or {}
        self.kind, self.turns, self.follow, self.parent = kind, turns, follow, parent
        self.state = context if state is UNSET else state


def handoff(name: str, source: str, target: str, call_id: str | None = None) -> Seen:
    """For a tool of the framework's that only passes the conversation to another agent."""
    attrs = {Attr.FROM: source, Attr.TO: target}
    return Seen(name, attrs=attrs, call_id=call_id, kind="handoff", reenter=True)


def described(instructions: Any, tools: Iterable[str]) -> dict[str, Any]:
    """An agent's attributes. Instructions that are a function are not called."""
    is_text = instructions and isinstance(instructions, str)
    return {Attr.TOOLS: list(tools)} | ({Attr.INSTRUCTIONS: instructions} if is_text else {})


class End:
    """`result` and `raised` are the call's. The span ends with `output`, `error`, `status` and
    `attrs`, which `see` may set. Nothing set here reaches the program.
    """

    def __init__(self, span: OpenSpan | None, result: Any, error: BaseException | None) -> None:
        self.span, self.result, self.raised, self.error = span, result, error, error
        self.output: Any = result if error is None else UNSET
        self.status: str | None = None
        self.attrs: dict[str, Any] | None = None

    def retrieved(self, query: str, documents: Iterable[dict[str, Any]]) -> None:
        """Note what a retriever has found, best first."""
        if self.span is not None and self.error is None:
            items = [{"rank": rank, **document} for rank, document in enumerate(documents, 1)]
            self.span.note("context", {"query": query, "items": items})


def note_pause(span: OpenSpan | None, token: Any) -> None:
    """The call waits for someone. A later one that `resumes` this token answers it."""
    if span is not None:
        span.note("pause", {"reason": "waits for an answer", "token": str(token)})


def report_failure(span: OpenSpan | None, message: str) -> None:
    """Say that a tool's result tells of a failure. The result is taped and served all the same."""
    if span is not None:
        span.update(attrs={Attr.REPORTED_ERROR: {"type": "ToolError", "message": message}})


Seeing = Generator[Seen | None, End, None]
See = Callable[[Call], Seen | Seeing | None]
