"""Start and end spans. Integrations translate; ids, nesting, masking and storage are here."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import count
from typing import Any

from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.exceptions import describe, hide_text_of, status_of
from unspool.recorder.faults import shielded, warn_once
from unspool.recorder.runs import OpenRun, new_id

__all__ = ["UNSET", "OpenSpan", "observers", "root_of", "start"]

UNSET: Any = object()
# A replay watches spans end here: (span, output, error).
observers: list[Callable[[OpenSpan, Any, dict[str, Any] | None], None]] = []
_order = count(1)


class OpenSpan:
    """A span that is being recorded. No method raises. A run's root has no id and the kind `run`.

    `memo` is for integrations to keep what they know of it. `input` is kept only in a replay.
    """

    __slots__ = (
        *("__weakref__", "attrs", "ended", "id", "input", "kind", "memo", "name", "order"),
        *("owns_run", "parent", "private", "run"),
    )

    def __init__(
        self, run: OpenRun, id: str, kind: str, name: str, parent: OpenSpan | None, private: bool
    ) -> None:
        self.run = run
        self.id = id
        self.kind = kind
        self.name = name
        self.parent = parent
        self.private = private
        self.order = next(_order)
        self.ended = False
        self.owns_run = False
        self.input: Any = UNSET
        self.attrs: dict[str, Any] = {}
        self.memo: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<{self.kind} span {self.name!r}>"

    def write(self, type_: str, **fields: Any) -> None:
        """Write a line of any type for this span."""
        line = {"type": type_, "time": self.run.now(), "span": self.id or None, **fields}
        self.run.emit(line, self.private)

    def update(
        self,
        name: str | None = None,
        input: Any = UNSET,
        output: Any = UNSET,
        attrs: dict[str, Any] | None = None,
    ) -> None:
        self.name = name or self.name
        self.attrs = self.attrs | (attrs or {})
        if observers and input is not UNSET:
            self.input = input
        given = {"name": name or UNSET, "input": input, "output": output, "attrs": attrs or UNSET}
        self.write("update", **{key: value for key, value in given.items() if value is not UNSET})

    def note(self, kind: str, data: dict[str, Any]) -> None:
        self.write("note", kind=kind, data=data)

    def end(
        self,
        output: Any = UNSET,
        error: BaseException | dict[str, Any] | None = None,
        status: str | None = None,
        attrs: dict[str, Any] | None = None,
    ) -> None:
        """The first call counts. Cancellation and Ctrl-C set the status and are no errors."""
        if self.ended or not self.id:
            return
        self.ended = True
        run = self.run
        line: dict[str, Any] = {"type": "end", "time": run.now(), "span": self.id}
        if isinstance(error, BaseException):
            if self.private:
                hide_text_of(error)
            status, error = status or status_of(error), _described(error)
        if status:
            line["status"] = status
        if output is not UNSET:
            line["output"] = output
        if error:
            line["error"] = error
        if attrs:
            line["attrs"] = attrs
        for observe in observers:
            with shielded("comparing a span with the recording"):
                observe(self, output, error)
        self.input = UNSET
        run.emit(line, self.private, bool(attrs and attrs.get("taped")))
        if self.owns_run:
            run.finish(status or ("failed" if error else "ok"))
        run.release()

    def reopen(self) -> bool:
        """Take up an ended span again, as a retry does. False if its run has been closed."""
        if self.run.closed or self.owns_run:
            return False
        if self.ended:
            self.ended = False
            self.run.hold()
        return True


def _described(error: BaseException) -> dict[str, Any] | None:
    if status_of(error) != "failed":
        return None
    with shielded("describing an exception"):
        return describe(error)
    return {"type": type(error).__name__}


def root_of(run: OpenRun, private: bool = False) -> OpenSpan:
    return OpenSpan(run, "", "run", "", None, private)


def start(
    kind: str,
    name: str,
    input: Any = UNSET,
    attrs: dict[str, Any] | None = None,
    *,
    parent: OpenSpan | None = None,
    opens_run: bool = False,
    private: bool = False,
) -> OpenSpan | None:
    """Start a span, without making it current. None means that nothing is being recorded.

    Outside a run it opens one of its own, after `init()` or with `opens_run`.
    """
    try:
        parent = parent or current()
        if (parent is not None and not parent.run.closed) or (
            parent := process.inherited()
        ) is not None:
            run = parent.run
        elif (opened := process.open_run_for(name, opens_run)) is not None:
            run = opened
        else:
            return None
        private = private or (parent is not None and parent.private)
        span = OpenSpan(run, new_id(), kind, name, parent, private)
        span.owns_run = parent is None
        run.hold()
        line = {"type": "start", "time": run.now(), "span": span.id, "kind": kind, "name": name}
        if parent is not None and parent.id:
            line["parent"] = parent.id
        elif outer := _otel_trace_id():
            attrs = {**(attrs or {}), "otel_trace_id": outer}
        if input is not UNSET:
            line["input"] = input
            if observers:
                span.input = input
        if attrs:
            line["attrs"] = span.attrs = attrs
        run.emit(line, private)
    except Exception as error:
        warn_once("failed while starting a span; the program is unaffected", error)
        return None
    return span


def _otel_trace_id() -> str | None:
    """The id of the OpenTelemetry trace that this code runs in, if the program has one."""
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    trace_id = current_span().get_span_context().trace_id if current_span else 0
    return f"{trace_id:032x}" if trace_id else None
