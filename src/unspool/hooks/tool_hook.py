"""The hook for a framework's tools: taped while recording, and served in a replay."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from unspool.calls import outside
from unspool.calls.arguments import Call, Signature, pass_on
from unspool.calls.generators import FUNCTIONS
from unspool.calls.traced import style_of
from unspool.calls.wrap import visiting
from unspool.hooks.kinds import Scope, Visit
from unspool.hooks.seen import See
from unspool.values.changes import watching_owner
from unspool.values.exceptions import drop_our_frames


class Tool(Scope):
    """Its target lies inside the framework's handling of errors, so that the tool's own exception
    is seen. It may return, await or yield. A retriever is a tool of the `kind` "retrieval".
    """

    required = True

    def __init__(
        self, target: str | list[str], see: See, kind: str = "tool", **options: Any
    ) -> None:
        super().__init__(target, kind, see, **options)

    def wrapper(self, original: Any, signature: Signature) -> Any:
        style = style_of(original)

        def taped(through: Any, /, *args: Any, **kwargs: Any) -> Any:
            visit = self.begin(call := Call(signature, args, kwargs))
            if visit is None or visit.span is None or visit.seen.reenter:
                untaped = visiting(original, signature, lambda _: visit)
                return through(None, partial(pass_on, untaped, call))
            return through(visit.span, partial(pass_on, original, call), **self._options(visit))

        def tool(*args: Any, **kwargs: Any) -> Any:
            try:
                return taped(outside.call, *args, **kwargs)
            except Exception as error:
                drop_our_frames(error)
                raise

        async def async_tool(*args: Any, **kwargs: Any) -> Any:
            try:
                return await taped(outside.acall, *args, **kwargs)
            except Exception as error:
                drop_our_frames(error)
                raise

        if style in FUNCTIONS:
            return FUNCTIONS[style](partial(taped, partial(outside.iterate, style=style)))
        return tool if style == "function" else async_tool

    def _options(self, visit: Visit) -> dict[str, Any]:
        def ending(result: Any, error: BaseException | None) -> Callable[[], None]:
            # Control flow leaves the span open, for `finish` to end.
            return partial(self.finish, visit.tell(result, error))

        seen, watched = visit.seen, None
        with self.reading():
            watched = watching_owner(seen.function, seen.changing)
        return {
            "context": seen.context,
            "watched": watched,
            "control": self.status_of,
            "ending": ending,
        }
