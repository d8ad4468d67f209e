"""LangGraph: what its callbacks do not tell, read from the loop that runs a graph.

The loop is private to LangGraph. Should it change, steps are still recorded through LangChain.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from unspool.integrations.langchain_calls import calls
from unspool.integrations.langgraph_calls import GraphCall, starting_graph
from unspool.integrations.langgraph_state import State
from unspool.integrations.langgraph_store import snapshot, snapshot_async
from unspool.integrations.patching import wrap
from unspool.recorder.current import inside
from unspool.recorder.faults import shielded

Method = Callable[..., Any]

INTERRUPT_CHANNEL = "__interrupt__"


def install() -> None:
    from langgraph.pregel import Pregel
    from langgraph.pregel._loop import AsyncPregelLoop, PregelLoop, SyncPregelLoop

    wrap(Pregel, "_defaults", _announce)
    wrap(SyncPregelLoop, "__enter__", _enter)
    wrap(AsyncPregelLoop, "__aenter__", _enter_async)
    wrap(SyncPregelLoop, "__exit__", _exit)
    wrap(AsyncPregelLoop, "__aexit__", _exit_async)
    wrap(PregelLoop, "_first", _first)
    wrap(PregelLoop, "after_tick", _after_tick)


def _graph_call(loop: Any) -> GraphCall | None:
    call = calls.get(getattr(loop.manager, "run_id", None))  # type: ignore[arg-type]
    return call if isinstance(call, GraphCall) else None


def _announce(original: Method) -> Method:
    """A graph calls this just before its start callback."""

    @functools.wraps(original)
    def defaults(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
        found = original(graph, *args, **kwargs)
        starting_graph.set([graph])
        return found

    return defaults


def _enter(original: Method) -> Method:
    @functools.wraps(original)
    def enter(loop: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return original(loop)
        call.attach(loop)
        with inside(call.host):  # The checkpoint is read here.
            return original(loop)

    return enter


def _enter_async(original: Method) -> Method:
    @functools.wraps(original)
    async def enter(loop: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return await original(loop)
        call.attach(loop)
        with inside(call.host):
            return await original(loop)

    return enter


def _exit(original: Method) -> Method:
    @functools.wraps(original)
    def exit_(loop: Any, kind: Any, error: Any, trace: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return original(loop, kind, error, trace)
        with inside(call.host):
            if (span := _leave(call, error)) is not None:
                snapshot(span, loop.store)
            return original(loop, kind, error, trace)

    return exit_


def _exit_async(original: Method) -> Method:
    @functools.wraps(original)
    async def exit_(loop: Any, kind: Any, error: Any, trace: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return await original(loop, kind, error, trace)
        with inside(call.host):
            suppressed = await original(loop, kind, error, trace)
            if (span := _leave(call, error)) is not None:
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
        if ended and call.loop.store is not None and call.outermost is call:
            return call.workflow
    return None


def _first(original: Method) -> Method:
    @functools.wraps(original)
    def first(loop: Any, /, *args: Any, **kwargs: Any) -> Any:
        with shielded("recording a LangGraph resume"):
            if (call := _graph_call(loop)) and call.workflow and not loop.is_nested:
                for token, value in _resumed(loop).items():
                    call.workflow.note("resume", {"token": token, "value": value})
        return original(loop, *args, **kwargs)

    return first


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


def _after_tick(original: Method) -> Method:
    @functools.wraps(original)
    def after_tick(loop: Any) -> Any:
        if (call := _graph_call(loop)) is None:
            return original(loop)
        before: State = {}
        tasks: list[Any] = []
        with shielded("reading the state of a LangGraph graph"):
            # In the order in which LangGraph applies their writes.
            tasks = sorted(loop.tasks.values(), key=lambda task: _sortable(task.path[:3]))
            # A reducer may change a list or a dict in place.
            before = {key: _shallow_copy(value) for key, value in _state(loop).items()}
        try:
            with inside(call.host):
                return original(loop)
        finally:
            with shielded("recording the state of a LangGraph graph"):
                _note_superstep(call, tasks, before)

    return after_tick


def _note_superstep(call: GraphCall, tasks: list[Any], before: State) -> None:
    loop = call.loop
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
