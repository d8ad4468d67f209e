"""What is kept of one call of a tool: its result or exception, and what it changed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.calls.generators import Steps
from unspool.model.keys import Attr
from unspool.recorder.branches import branch_name
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.values.changed_paths import changed_paths
from unspool.values.changes import Watched
from unspool.values.encode import Detail, Encoded
from unspool.values.exceptions import describe, is_hidden, status_of

Control = Callable[[BaseException], object] | None
# It is given the result or the exception before the span ends, and returns what to do after that.
Ending = Callable[[Any, BaseException | None], Callable[[], None]] | None

# Each is called as a tool begins, and gives what to call as it ends. That may give attributes.
around_tools: list[Callable[[OpenSpan], Callable[[], dict[str, Any] | None]]] = []


class Taping:
    """`context` is an object that the tool may change, and that is kept whole. Of the `watched`
    values, only changes are kept. `control` tells which exceptions are control flow: they are
    taped, and the span is left for the caller to end.
    """

    def __init__(
        self,
        span: OpenSpan,
        *,
        context: Any = None,
        watched: Watched | None = None,
        control: Control = None,
        ending: Ending = None,
    ) -> None:
        self.span, self.context, self._control, self._ending = span, context, control, ending
        has_content = not span.private and span.run.settings.content
        self.watched = watched if watched and has_content else None
        span.taped, span.branch = True, branch_name(span.run)
        self._context_before: Encoded | None = None
        if context is not None and has_content:
            with shielded("watching the run context"):
                self._context_before = self._context_now()
        self.watch()
        self._afterwards: list[Callable[[], dict[str, Any] | None]] = []
        if around_tools and has_content:
            with shielded("watching what a tool changes"):
                self._afterwards = [begin(span) for begin in around_tools]

    def _context_now(self) -> Encoded:
        return Encoded(self.context, self.span.run.composer.masker, Detail.SHOWN)

    def _context_attrs(self) -> dict[str, Any]:
        if self._context_before is not None:
            with shielded("watching the run context"):
                after = self._context_now()
                paths = list(changed_paths(self._context_before.value, after.value))
                return {"context": after, "context_changed": paths}
        return {} if self.context is None else {"context": self.context, "context_changed": [[]]}

    def watch(self) -> None:
        if self.watched is not None:
            with shielded("watching a tool's arguments"):
                self.watched.begin()

    def changes(self) -> dict[str, Any]:
        if self.watched is not None:
            with shielded("watching a tool's arguments"):
                return self.watched.changes(self.span.run.composer.masker)
        return {}

    def keep(self, value: Any) -> Encoded:
        return Encoded(value, self.span.run.composer.masker, Detail.SERVED)

    def end(self, result: Any, error: BaseException | None = None) -> None:
        changes = self.changes()
        attrs: dict[str, Any] = {Attr.CHANGES: changes} if changes else {}
        if self.watched is not None:
            with shielded("watching a tool's arguments"):
                attrs |= {Attr.SAME_AS: name} if (name := self.watched.name_of(result)) else {}
        self.end_with(result, result if error is None else UNSET, error, None, attrs)

    def end_with(
        self,
        result: Any,
        output: Any,
        error: BaseException | None,
        status: str | None,
        attrs: dict[str, Any],
    ) -> None:
        ending, self._ending = self._ending, None
        afterwards = ending(result, error) if ending else None
        attrs |= {Attr.TAPED: True, **self._context_attrs()}
        while self._afterwards:
            with shielded("watching what a tool changes"):
                attrs |= self._afterwards.pop()() or {}
        try:
            if error is None:
                self.span.end(output, status=status, attrs=attrs)
            elif self._control and self._control(error):
                with shielded("recording control flow"):
                    raised = whole_error(self.span, error) | {
                        "args": list(error.args),
                        "traceback": None,
                    }
                    self.span.update(output=output, attrs=attrs | {Attr.RAISED: raised})
            elif status_of(error) == "failed" and not self.span.private:
                described: Any = error
                with shielded("describing an exception"):
                    described = whole_error(self.span, error)
                self.span.end(output, described, "failed", attrs)
            else:
                is_answer = isinstance(error, Exception | SystemExit) or output is not UNSET
                self.span.end(output, error, attrs=attrs if is_answer else None)
        finally:
            if afterwards:
                afterwards()


def whole_error(span: OpenSpan, error: BaseException) -> dict[str, Any]:
    if is_hidden(error):
        return describe(error)
    return describe(error) | {"exception": Encoded(error, span.run.composer.masker, Detail.SERVED)}


class TapedSteps(Steps):
    """A generator's items are its output. What else passed at each step is kept by its number."""

    def __init__(self, taping: Taping) -> None:
        super().__init__(taping.span)
        self._taping = taping
        self._steps: dict[int, dict[str, Any]] = {}
        self._last: Any = None
        taping.span.update(attrs={Attr.TAPED: True})

    def resuming(self, sent: Any) -> None:
        if sent is not None and not isinstance(sent, BaseException):
            self._keep("sent", self._taping.keep(sent))
        if self.items:  # What the program changed in between is not the tool's doing.
            self._taping.watch()

    def yielded(self, item: Any) -> None:
        self._last = item
        self._keep("changes", self._taping.changes())
        super().yielded(item)

    def end(self, returned: Any, error: BaseException | None, status: str | None = None) -> None:
        self._keep("changes", self._taping.changes())
        if returned is not None:
            self._keep("returned", self._taping.keep(returned))
        attrs = {Attr.STEPS: {str(at): step for at, step in self._steps.items()}}
        self._taping.end_with(self._last, self.items, error, status, attrs if self._steps else {})

    def _keep(self, name: str, value: Any) -> None:
        if value:
            self._steps.setdefault(len(self.items), {})[name] = value
