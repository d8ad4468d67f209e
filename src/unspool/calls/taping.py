"""What is kept of one call of a tool: its result or exception, and what it changed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.calls.kept_items import KeptItems
from unspool.calls.styles import Style
from unspool.calls.wrap import Visit
from unspool.model.keys import Attr
from unspool.recorder.faults import failed_while, shielded
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.strands import branch_and_strand
from unspool.values.changed_paths import changed_paths
from unspool.values.changes import Watched
from unspool.values.encode import Detail, Encoded
from unspool.values.exceptions import ForeignError, describe, is_hidden, status_of

# Each is called as a tool begins, and gives what to call as it ends. That may give attributes.
around_tools: list[Callable[[OpenSpan], Callable[[], dict[str, Any] | None]]] = []


class Taping(Visit):
    """`context` is an object that the tool may change, and that is kept whole. Of the `watched`
    values, only changes are kept.

    A generator's items are its output. What else passed at each step is kept by its number.
    """

    span: OpenSpan
    _kept: KeptItems | None = None
    _is_following = False

    def __init__(
        self, span: OpenSpan, style: Style, *, context: Any = None, watched: Watched | None = None
    ) -> None:
        self.span = self._innermost = span
        self.style, self.context = style, context
        has_content = not span.private and span.run.settings.content
        self.watched = watched if watched and has_content else None
        span.taped = True
        span.branch, span.strand = branch_and_strand(span)
        self._context_before: Encoded | None = None
        if context is not None and has_content:
            with shielded("watching the run context"):
                self._context_before = self._context_now()
        self._watch()
        self._afterwards: list[Callable[[], dict[str, Any] | None]] = []
        if around_tools and has_content:
            try:
                self._afterwards = [begin(span) for begin in around_tools]
            except Exception as error:
                failed_while("watching what a tool changes", error)
        self._expect(style)

    def _expect(self, style: Style) -> None:
        if style not in ("function", "coroutine"):
            self._kept = KeptItems(self.span)
            self._steps: dict[str, dict[str, Any]] = {}
            self.span.update(attrs={Attr.TAPED: True})

    def follows(self, style: Style, in_use: bool) -> bool:
        """Even one that is in use, as a replay could not serve it otherwise."""
        if self._is_following:  # The tape has room for one style.
            return False
        self._is_following = True
        self.span.update(attrs={Attr.RETURNS: style})
        self._expect(style)
        return True

    def resuming(self, sent: Any) -> None:
        if sent is not None and not isinstance(sent, BaseException):
            self._keep_whole("sent", sent)
        self._watch()  # What the program changed in between is not the tool's doing.

    def yielded(self, item: Any) -> None:
        assert self._kept is not None
        self._keep("changes", self._changes())
        self._kept.add(item)

    def exhausted(self, last: Any, returned: Any) -> None:
        if returned is not None:
            self._keep_whole("returned", returned)
        self.close(last, None)

    def close(self, result: Any, error: BaseException | None) -> None:
        self._end(*self._outcome(result, error), error)

    def _outcome(self, result: Any, error: BaseException | None) -> tuple[Any, dict[str, Any]]:
        """The span's output, and the attributes for what the tool did to the watched values."""
        if self._kept is not None:
            self._keep("changes", self._changes())
            return self._kept.items, {Attr.STEPS: self._steps} if self._steps else {}
        attrs: dict[str, Any] = {}
        if self.watched is not None:
            if changes := self._changes():
                attrs[Attr.CHANGES] = changes
            try:
                if name := self.watched.name_of(result):
                    attrs[Attr.SAME_AS] = name
            except Exception as fault:
                failed_while("watching a tool's arguments", fault)
        return result if error is None else UNSET, attrs

    def _end(
        self,
        output: Any,
        attrs: dict[str, Any],
        error: BaseException | None,
        *,
        is_control: bool = False,
    ) -> None:
        """An exception that `is_control` flow is taped, and the span is left open."""
        attrs[Attr.TAPED] = True
        if self.context is not None:
            attrs |= self._context_attrs()
        while self._afterwards:
            try:
                attrs |= self._afterwards.pop()() or {}
            except Exception as fault:
                failed_while("watching what a tool changes", fault)
        if error is None:
            self.span.end(output, attrs=attrs)
        elif is_control:
            with shielded("recording control flow"):
                details = {"args": list(error.args), "traceback": None}
                raised = whole_error(self.span, error) | details
                self.span.update(output=output, attrs=attrs | {Attr.RAISED: raised})
        elif status_of(error) == "failed" and not self.span.private:
            described: Any = error
            with shielded("describing an exception"):
                described = whole_error(self.span, error)
            self.span.end(output, described, "failed", attrs)
        else:
            is_answer = isinstance(error, Exception | SystemExit) or output is not UNSET
            self.span.end(output, error, attrs=attrs if is_answer else None)

    def _context_now(self) -> Encoded:
        return Encoded(self.context, self.span.run.composer.masker, Detail.SHOWN)

    def _context_attrs(self) -> dict[str, Any]:
        if self._context_before is not None:
            with shielded("watching the run context"):
                after = self._context_now()
                paths = list(changed_paths(self._context_before.value, after.value))
                return {Attr.CONTEXT: after, Attr.CONTEXT_CHANGED: paths}
        return {Attr.CONTEXT: self.context}

    def _watch(self) -> None:
        try:
            if self.watched is not None:
                self.watched.begin()
        except Exception as error:
            failed_while("watching a tool's arguments", error)

    def _changes(self) -> dict[str, Any]:
        try:
            if self.watched is not None:
                return self.watched.changes(self.span.run.composer.masker)
        except Exception as error:
            failed_while("watching a tool's arguments", error)
        return {}

    def _keep(self, name: str, value: Any) -> None:
        if value and self._kept is not None:
            self._steps.setdefault(str(len(self._kept.items)), {})[name] = value

    def _keep_whole(self, name: str, value: Any) -> None:
        with shielded("recording a generator's item"):
            self._keep(name, Encoded(value, self.span.run.composer.masker, Detail.SERVED))


def whole_error(span: OpenSpan, error: BaseException) -> dict[str, Any]:
    if is_hidden(error) or isinstance(error, ForeignError):
        return describe(error)
    return describe(error) | {"exception": Encoded(error, span.run.composer.masker, Detail.SERVED)}
