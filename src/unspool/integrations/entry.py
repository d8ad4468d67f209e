"""`replay --agent MOD:OBJ`: give the recorded input to one agent, graph or function."""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from unspool.model.errors import UnspoolError
from unspool.playback.boundary import Active
from unspool.playback.restore import restore
from unspool.playback.tape import Tape
from unspool.recorder.importing import find_object, split_reference
from unspool.store.records import Record

Wanted = Callable[[Record], bool]


def main(reference: str) -> None:
    player = Active.player
    assert player is not None
    try:
        sys.argv[:2] = [split_reference(reference)[0]]
        target = find_object(reference)
        tape = player.tape
        choices, call = _way_to_call(target, reference)
        spans = next(filter(None, (list(_outermost(tape, wanted)) for wanted in choices)), None)
        if not spans:
            raise UnspoolError(
                f"the run holds no recorded input for `{reference}`",
                hint="give the command that makes the calls instead, after `--`",
            )
    except UnspoolError as error:
        player.ledger.add("refused", [error.message, error.hint])
        sys.exit(2)
    # A call inside the program's own trace() shares that trace with the agents it hands over to.
    scope = [s.parent if s.kind == "agent" and _is_agents(s) and s.parent else s.id for s in spans]
    if not player.ledger.used:
        player.limit_to(scope)
        for span in spans:
            if (result := _finished(call(target, span, tape))) is not None:
                print(result)


def _outermost(tape: Tape, wanted: Wanted) -> Iterator[Record]:
    for span in tape.records.spans.values():
        if wanted(span) and not any(map(wanted, tape.ancestors(span.parent))):
            yield span


def _is_agents(span: Record) -> bool:
    return span.attrs.get("framework") == "openai-agents"


def _way_to_call(target: Any, reference: str) -> tuple[list[Wanted], Callable[..., Any]]:
    """Which spans stand for a call of it, best guess first, and how to make one."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(target).__mro__}
    name = getattr(target, "name", None) or getattr(target, "__name__", None)

    def of(*frameworks: str) -> list[Wanted]:
        def any_call(span: Record) -> bool:
            return span.attrs.get("framework") in frameworks and _is_call(span)

        def own(span: Record) -> bool:
            return any_call(span) and name in (
                span.name,
                str(span.attrs.get("node")).partition(":")[2],
            )

        return [own, any_call]

    if "agents" in libraries:
        return of("openai-agents"), _run_agent
    if "pydantic_ai" in libraries:
        return of("pydantic-ai", "pydantic_ai"), _run_pydantic_agent
    if libraries & {"langgraph", "langchain_core"}:
        return of("langgraph", "langchain"), _invoke
    if callable(target):
        return [lambda span: span.name == name and bool(span.input), _is_call], _call_function
    raise UnspoolError(f"`{reference}` is no agent, graph or function")


def _is_call(span: Record) -> bool:
    own_trace = _is_agents(span) and span.kind == "workflow" and "node" not in span.attrs
    return (
        span.kind not in ("model", "tool")
        and not own_trace
        and bool(span.input or span.attrs.keys() & {"node", "given"})
    )


def _input(span: Record, tape: Tape) -> Any:
    return restore(tape.value(span.input))


async def _run_agent(agent: Any, span: Record, tape: Tape) -> Any:
    from agents import RunConfig, Runner

    workflow = next((each for each in tape.ancestors(span.id) if each.kind == "workflow"), span)
    notes = (tape.records.fields(line.data) for line in workflow.notes if line.kind == "state")
    options = {
        "context": restore(next(notes, {}).get("value")),
        "run_config": RunConfig(workflow_name=workflow.name if workflow is span else agent.name),
    }
    within = {id for id in tape.records.spans if workflow in tape.ancestors(id)}
    reads = (line for line in tape.records.reads if line.name == "session" and line.span in within)
    if read := next(reads, None):
        from agents import SQLiteSession

        asked = tape.value(read.input)
        options["session"] = SQLiteSession(asked["id"], session_settings={"limit": asked["limit"]})
    if not workflow.attrs.get("streamed"):
        return (await Runner.run(agent, _input(span, tape), **options)).final_output
    result = Runner.run_streamed(agent, _input(span, tape), **options)
    async for _ in result.stream_events():
        pass
    return result.final_output


def _streamed(span: Record, tape: Tape) -> bool:
    entries = (
        e for e in tape.entries if e.attempt and e.record and span in tape.ancestors(e.record.id)
    )
    return any(tape.request(entry).get("stream") for entry in entries)


async def _run_pydantic_agent(agent: Any, span: Record, tape: Tape) -> Any:
    options = restore(span.attrs.get("given") or {})
    agent.name = agent.name or span.name  # It would take the name of the variable here.
    if not _streamed(span, tape):
        return (await agent.run(_input(span, tape), **options)).output
    async with agent.run_stream(_input(span, tape), **options) as result:
        return await result.get_output()


async def _invoke(graph: Any, span: Record, tape: Tape) -> Any:
    options = restore(span.attrs.get("given") or {})
    if not options and (group := span.attrs.get("group")):
        options["config"] = {"configurable": {"thread_id": group, "session_id": group}}
    input = _input(span, tape)
    if not _streamed(span, tape) or not hasattr(graph, "stream_mode"):
        return await graph.ainvoke(input, **options)
    parts = graph.astream(input, stream_mode=["messages", "values"], **options)
    return [value async for mode, value in parts if mode == "values"][-1]


def _call_function(function: Any, span: Record, tape: Tape) -> Any:
    input, signature = _input(span, tape), inspect.signature(function)
    by_name = isinstance(input, dict) and input.keys() <= signature.parameters.keys()
    return function(**input) if by_name else function(input)


def _finished(result: Any) -> Any:
    async def collected() -> list[Any]:
        return [item async for item in result]

    if inspect.isasyncgen(result):
        return asyncio.run(collected())
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    return list(result) if inspect.isgenerator(result) else result
