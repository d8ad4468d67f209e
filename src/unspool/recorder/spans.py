"""A span that is being recorded, and its end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from unspool.model.keys import Attr
from unspool.recorder.expiries import Expiries, moments
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.values.exceptions import describe, hide_text_of, status_of

T = TypeVar("T")

UNSET: Any = object()
# A replay watches spans end here: (span, output, error).
observers: list[Callable[[OpenSpan, Any, dict[str, Any] | None], None]] = []


class OpenSpan:
    """A span that is being recorded. No method fails. A run's root has the kind `run`."""

    # What most spans leave as it is stands on the class, which makes a span quicker to start.
    ended = False
    owns_run = False
    input: Any = UNSET  # Kept only in a replay.
    taped = False  # A replay serves it whole, with all that happens inside.
    below_a_tool = False  # A span above it was taped when it began.
    live = False  # A replay runs it for real.
    in_storage = False  # It stands for a read or a write of the program's storage.
    function: Any = None  # A tool's own, where that is known.
    started_by: object = None  # Which hook has started it, and for which object.
    branch = ""  # Of a tool: the thread or task that calls it.
    strand = ""  # See `strands`.
    attempts = 0  # The HTTP requests that a model call has made.
    wraps_call = False  # A model span whose request has a span of its own.
    outer_lane: Sequence[str] = ()  # Of a root: the agents and steps above it in another process.
    place: Callable[[str], OpenSpan] | None = None  # Where a child of this kind belongs.
    _parts: dict[type, Any] | None = None

    def __init__(
        self, run: OpenRun, id: str, kind: str, name: str, parent: OpenSpan | None, private: bool
    ) -> None:
        self.run = run
        self.id = id
        self.kind = kind
        self.name = name
        self.parent = parent
        self.private = private
        if private:
            run.has_private = True
        if parent is not None and (parent.taped or parent.below_a_tool):
            self.below_a_tool = True
        self.order = next(moments)
        self.attrs: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<{self.kind} span {self.name!r}>"

    def part(self, kind: type[T]) -> T:
        """What a hook keeps of this span: one instance of `kind`, made when first asked for."""
        if self._parts is None:
            self._parts = {}
        if kind not in self._parts:
            self._parts[kind] = kind()
        return self._parts[kind]  # type: ignore[no-any-return]

    def upwards(self) -> Iterator[OpenSpan]:
        """This span and those above it, nearest first."""
        span: OpenSpan | None = self
        while span is not None:
            yield span
            span = span.parent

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
        if self.branch:
            line["branch"] = self.branch
        if self.strand:
            line["strand"] = self.strand
        if Expiries.order > self.order and (self.taped or self.attempts):
            line["outlasted"] = round(run.clock_offset + Expiries.clock, 6)
        for observe in observers:
            with shielded("comparing a span with the recording"):
                observe(self, output, error)
        self.input = UNSET
        try:
            run.emit(line, self.private, bool(attrs and attrs.get(Attr.TAPED)))
        finally:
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


def in_tool(span: OpenSpan | None) -> bool:
    """Whether a replay would serve something at or above this span whole."""
    while span is not None and not span.taped:
        span = span.parent
    return span is not None


def _described(error: BaseException) -> dict[str, Any] | None:
    if status_of(error) != "failed":
        return None
    with shielded("describing an exception"):
        return describe(error)
    return {"type": type(error).__name__}


def root_of(run: OpenRun, private: bool = False) -> OpenSpan:
    return OpenSpan(run, "", "run", "", None, private)
