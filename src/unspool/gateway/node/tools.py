"""One call of a Node tool: taped while recording, and served in a replay."""

from __future__ import annotations

import time
from collections.abc import Iterable
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from unspool.calls import files
from unspool.calls.outside import Active
from unspool.calls.taping import Taping
from unspool.gateway.node.values import error_from, taken_in, thrown_for
from unspool.model.errors import ReplayMismatchError
from unspool.model.keys import Attr
from unspool.providers.loose import obj
from unspool.recorder.runs import Clock
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.values.exceptions import ForeignError

if TYPE_CHECKING:
    from unspool.playback.tool_answers import Answer


class ToolCall(Taping):
    """`context` is the run's, as the preload encodes it."""

    _answer: Answer | None = None
    _refusal: ReplayMismatchError | None = None

    def __init__(self, span: OpenSpan, context: dict[str, Any] | None, context_id: str) -> None:
        self._context_id, self._began = context_id, time.time() - Clock.lag()
        super().__init__(span, "coroutine", context=context and taken_in(context, None))
        self._before = deepcopy(self.context) if Active.player else self.context

    def begin(self) -> Any:
        """In a replay, the reply to the program, or a coroutine that gives it."""
        try:
            self._answer = Active.player.tool(self.span) if Active.player else None
        except ReplayMismatchError as error:
            self._refusal = error
            raise
        if self._answer is not None:
            return self._served(self._answer)
        return {"live": True}

    async def _served(self, answer: Answer) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        result = {"items": answer.recorded(Attr.ITEMS), "effects": answer.recorded(Attr.EFFECTS)}
        try:
            result["output"] = await answer.agive(self)
        except ForeignError as error:
            reply["thrown"] = thrown_for(error)
        except ReplayMismatchError as error:
            self._refusal = error
            raise
        types = obj(answer.recorded(Attr.TYPES))
        if answer.context_paths:
            reply["context"] = {"value": self.context, "types": types.get("context", [])}
            reply["paths"] = answer.context_paths
        return reply | {"result": {"value": result, "types": types.get("result", [])}}

    def finish(self, message: dict[str, Any], others: Iterable[ToolCall]) -> None:
        """With what the program has got, also where that was served. `others` are under way."""
        span, status = self.span, message.get("status")
        if message["looks"]:  # The program waits meanwhile.
            files.look(span, since=self._began)
        if self._refusal is not None:
            return self.close(None, self._refusal)
        if self._answer is not None:
            for what in message["lost"]:
                self._answer.lost(what)
        result, types = taken_in(message["result"], span.run), {}
        error = error_from(message["thrown"], span.run) if "thrown" in message else None
        types["result"] = message["result"]["types"]
        if "context" in message:
            self.context = taken_in(message["context"], span.run)
            types["context"] = message["context"]["types"]
            if self.context != self._before:
                change = {"scope": "context", "value": self.context, "before": self._before}
                span.note("state", change)
                for other in (each for each in others if each._context_id == self._context_id):
                    other._before = self.context  # A change is noted once.
        attrs = {Attr.TYPES: types} if any(types.values()) else {}
        attrs |= {Attr.ITEMS: result["items"]} if "items" in result else {}
        attrs |= {Attr.EFFECTS: result["effects"]} if result["effects"] else {}
        output = UNSET if error or status else result["output"]
        if status and error is None:  # The program has let go of a generator.
            return span.end(status=status)
        self._end(output, attrs, error, is_control=bool(status))
        span.end(status=status)
