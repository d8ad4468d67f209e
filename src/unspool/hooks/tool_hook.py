"""The hook for a framework's tools: taped while recording, and served in a replay."""

from __future__ import annotations

from typing import Any

from unspool.calls import outside
from unspool.calls.arguments import Signature
from unspool.calls.styles import Style
from unspool.calls.taping import Taping
from unspool.calls.wrap import Visit
from unspool.hooks.kinds import InScope, Scope
from unspool.hooks.seen import See
from unspool.recorder.spans import OpenSpan
from unspool.values.changes import watching_owner


class Tool(Scope):
    """Its target lies inside the framework's handling of errors, so that the tool's own exception
    is seen. It may return, await or yield. A retriever is a tool of the `kind` "retrieval".
    """

    required = True

    def __init__(
        self, target: str | list[str], see: See, kind: str = "tool", **options: Any
    ) -> None:
        super().__init__(target, kind, see, **options)

    def begin(
        self, see: See, signature: Signature, args: list[Any], kwargs: dict[str, Any], style: Style
    ) -> Visit | None:
        visit = super().begin(see, signature, args, kwargs, style)
        if not isinstance(visit, InScope) or visit.span is None or visit.seen.reenter:
            return visit
        return outside.taped(_ToolCall(self, visit, visit.span, style))


class _ToolCall(Taping):
    def __init__(self, hook: Tool, visit: InScope, span: OpenSpan, style: Style) -> None:
        seen, watched = visit.seen, None
        try:
            watched = watching_owner(seen.function, seen.changing)
        except Exception as error:
            hook.could_not_read(error)
        super().__init__(span, style, context=seen.context, watched=watched)
        self._hook, self._visit = hook, visit

    def yielded(self, item: Any) -> None:
        super().yielded(item)
        self._visit.yielded(item)

    def close(self, result: Any, error: BaseException | None) -> None:
        outcome = self._outcome(result, error)
        end = self._visit.tell(result, error)
        try:
            self._end(*outcome, error, is_control=bool(error and self._hook.status_of(error)))
        finally:
            self._visit.finish(end)
