"""What a tool does to its `Context`: the state that it sets, and the events that it sends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.adapter import Call, Seeing, Watch, arguments, class_names
from unspool.adapter.spans import ignored

# What the agents themselves keep in a context's store.
_OWN_KEYS = {"memory", "scratchpad", "agents", "can_handoff_to", "handoff_output_prompt"}
_OWN_KEYS |= {"current_tool_calls", "current_reasoning", "num_tool_calls", "num_iterations"}
# By the id of the context, while its tool runs.
_in_use: dict[int, ToolContext] = {}


class ToolContext:
    """`state` and `events` are filled as the tool runs, or from the tape if it is served."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._before = self._programs_part()
        self.state = dict(self._before)
        self.events: list[tuple[str, dict[str, Any]]] = []
        self.has_sent = False
        _in_use[id(ctx)] = self

    def settle(self) -> None:
        _in_use.pop(id(self._ctx), None)
        # The store copies its state on a write. So what a replay has put into `state` goes to the
        # store, and what a tool that ran has put into the store comes to `state`.
        before, now = self._before, self.state.items()
        self._stored().update({k: v for k, v in now if k not in before or v is not before[k]})
        self.state.update(self._programs_part())
        for method, given in () if self.has_sent else self.events:
            _SENDERS[method](self._ctx, **given)

    def _stored(self) -> dict[str, Any]:
        state = self._ctx.store._memory_storage.load_sync().data
        return state._data if "DictLikeModel" in class_names(state) else vars(state)  # type: ignore[no-any-return]

    def _programs_part(self) -> dict[str, Any]:
        return {key: value for key, value in self._stored().items() if key not in _OWN_KEYS}


def _noting(method: str) -> Callable[[Call], Seeing]:
    def see(c: Call) -> Seeing:
        if (tool := _in_use.get(id(c.self))) is None:
            return
        end = yield None
        if end.raised is None:
            tool.has_sent = True
            tool.events.append((method, arguments(c)))

    return see


def _take_event(ctx: Any, **given: Any) -> None:
    """The event has come, so this ends the wait without ever suspending."""
    with ignored(StopIteration):
        ctx.wait_for_event(**given).send(None)


# A run file can name only these.
_SENDERS: dict[str, Callable[..., None]] = {
    "write_event_to_stream": lambda ctx, ev: ctx.write_event_to_stream(ev),
    "send_event": lambda ctx, message, step=None: ctx.send_event(message, step),
    "wait_for_event": _take_event,
}
SENDING = [Watch(f"workflows.context.context:Context.{name}", _noting(name)) for name in _SENDERS]
