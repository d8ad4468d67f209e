"""LangGraph: what its callbacks do not tell, read from the loop that runs a graph.

The loop is private to LangGraph. Should it change, steps are still recorded through LangChain.
"""

from __future__ import annotations

from typing import Any

from unspool.adapter import Call, Custom, Seeing, Seen, Watch
from unspool.adapter.spans import inside, shielded
from unspool.integrations.langchain.calls import calls
from unspool.integrations.langgraph.calls import GraphCall, starting_graph
from unspool.integrations.langgraph.state import State
from unspool.integrations.langgraph.store import snapshot, snapshot_async

INTERRUPT_CHANNEL = "__interrupt__"


def _graph_call(loop: Any) -> GraphCall | None:
    call = calls.get(getattr(getattr(loop, "manager", None), "run_id", None))  # type: ignore[arg-type]
    return call if isinstance(call, GraphCall) else None


def _announce(c: Call) -> Seeing:
    """The next start callback is this graph's, unless it fails before that."""
    starting_graph.set(waiting := [c.self])
    yield None
    waiting.clear()


def _enter(c: Call) -> Seen | None:
    if (call := _graph_call(c.self)) is None:
        return None
    call.attach(c.self)
    return Seen(span=call.host)  # The checkpoint is read here.


def _exit(c: Call) -> Seen | None:
    if (call := _graph_call(c.self)) is None:
        return None
    if (span := _leave(call, c.exc_value)) is not None:
        with inside(call.host):
            snapshot(span, c.self.store)
    return Seen(span=call.host)


def _exit_async(original: Any) -> Any:
    async def exit_(loop: Any, *args: Any, **kwargs: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return await original(loop, *args, **kwargs)
        with inside(call.host):
            suppressed = await original(loop, *args, **kwargs)
            if (span := _leave(call, args[1])) is not None:
                await snapshot_async(span, loop.store)
            return suppressed

    return exit_


def _leave(call: GraphCall, error: BaseException | None) -> Any:
    """Note a pause. Gives the span that a snapshot of the store belongs on, if one is due."""
    with shielded("recording a LangGraph pause"):
        from langgraph.errors import GraphInterrupt

        if isinstance(error, GraphInterrupt) and call.host:
            call.note_pause(call.host, error.args[0] if error.args else ())
        ended = error is None or isinstance(error, Exception)
        if ended and call.loop and call.loop.store is not None and call.outermost is call:
            return call.workflow
    return None


def _first(c: Call) -> None:
    if (call := _graph_call(c.self)) and call.workflow and not c.self.is_nested:
        for token, value in _resumed(c.self).items():
            call.workflow.note("resume", {"token": token, "value": value})


def _resumed(loop: Any) -> dict[str, Any]:
    """The pauses that this call continues, each with its answer."""
    continues = loop.input is None or type(loop.input).__name__ == "Command"
    if not continues or not loop.checkpoint["channel_versions"]:
        return {}
    answer = getattr(loop.input, "resume", None)
    pending = [
        interrupt.id
        for _, channel, value in loop.checkpoint_pending_writes
        if channel == INTERRUPT_CHANNEL
        for interrupt in (value if isinstance(value, list | tuple) else [value])
    ]
    if isinstance(answer, dict) and answer.keys() & pending:
        return {token: answer[token] for token in pending if token in answer}
    return dict.fromkeys(pending or [_paused_checkpoint(loop)], answer)


def _paused_checkpoint(loop: Any) -> str:
    """`update_state` at a breakpoint puts a new checkpoint after the one that was paused at."""
    if loop.checkpoint_metadata.get("source") == "update" and loop.prev_checkpoint_config:
        return str(loop.prev_checkpoint_config["configurable"]["checkpoint_id"])
    return str(loop.checkpoint["id"])


def _superstep(c: Call) -> Seeing:
    if (call := _graph_call(loop := c.self)) is None:
        return
    # In the order in which LangGraph applies their writes.
    tasks = sorted(loop.tasks.values(), key=lambda task: _sortable(task.path[:3]))
    # A reducer may change a list or a dict in place.
    before = {key: _shallow_copy(value) for key, value in _state(loop).items()}
    yield Seen(span=call.host)
    if hasattr(call.graph, "builder"):  # An entrypoint has results, but no state.
        call.note_state(before, _state(loop), {task.id: dict(task.writes) for task in tasks})
    last = call.steps.get(tasks[-1].id) if tasks else None
    if last and last.span and loop.checkpointer and loop.durability != "exit":
        last.span.note("checkpoint", {"id": loop.checkpoint["id"]})
    call.steps.clear()


def _state(loop: Any) -> State:
    keys = [loop.stream_keys] if isinstance(loop.stream_keys, str) else loop.stream_keys
    return {key: loop.channels[key].get() for key in keys if loop.channels[key].is_available()}


def _shallow_copy(value: Any) -> Any:
    return value.copy() if type(value) in (list, dict, set) else value


def _sortable(path: Any) -> str:
    if isinstance(path, tuple | list):
        return "~" + ", ".join(map(_sortable, path))
    return f"{path:010d}" if isinstance(path, int) else str(path)


_LOOP = "langgraph.pregel._loop"

HOOKS = [
    Watch("langgraph.pregel:Pregel.stream,astream", _announce),
    Watch([f"{_LOOP}:SyncPregelLoop.__enter__", f"{_LOOP}:AsyncPregelLoop.__aenter__"], _enter),
    Watch(f"{_LOOP}:SyncPregelLoop.__exit__", _exit),
    Custom(f"{_LOOP}:AsyncPregelLoop.__aexit__", _exit_async),
    Watch(f"{_LOOP}:PregelLoop._first", _first),
    Watch(f"{_LOOP}:PregelLoop.after_tick", _superstep),
]
