"""The OpenAI Agents SDK: its runs, turns and pauses, whether its own tracing is on or off."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from unspool.integrations.openai_agents_calls import FRAMEWORK, Call, active_call
from unspool.integrations.patching import wrap
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import start

__all__ = ["TraceProcessor"]


class TraceProcessor:
    """Give this to `set_trace_processors` to record each trace as a run, in place of the upload.

    Making one turns recording on. Processors are told too little, so its methods have no work.
    """

    def __init__(self) -> None:
        from unspool.integrations.activate import activate

        Call.opens_run = True
        activate()

    def _nothing(self, *arguments: object) -> None:
        return None

    on_trace_start = on_trace_end = on_span_start = on_span_end = shutdown = force_flush = _nothing


def install() -> None:
    if "agents.tracing" not in sys.modules:  # Many programs have an `agents` of their own.
        return
    from agents import TracingProcessor, run
    from agents.run_internal import run_loop

    from unspool.integrations import (
        openai_agents_models,
        openai_agents_sessions,
        openai_agents_spans,
        openai_agents_tools,
    )

    TracingProcessor.register(TraceProcessor)
    wrap(run.AgentRunner, "run", _run)
    wrap(run, "start_streaming", _start_streaming)
    wrap(run, "run_single_turn", _turn)
    wrap(run_loop, "run_single_turn_streamed", _turn)
    for part in (
        openai_agents_spans,
        openai_agents_models,
        openai_agents_tools,
        openai_agents_sessions,
    ):
        part.install()


@contextmanager
def _calling(agent: Any, input: Any, config: Any, context: Any, session: Any) -> Iterator[Call]:
    from unspool.integrations.openai_agents_sessions import watch_session

    call = Call()
    with shielded("recording an agent's run"):
        watch_session(session)
        call.begin(agent, input, config, context)
    token = active_call.set(call)
    try:
        with inside(call.workflow or current()):
            yield call
    except BaseException as error:
        call.end(error)
        raise
    else:
        call.end(None)
    finally:
        with suppress(ValueError):  # An abandoned coroutine is closed from another context.
            active_call.reset(token)


def _run(original: Any) -> Any:
    async def run(self: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        given = [options.get(name) for name in ("run_config", "context", "session")]
        with _calling(starting_agent, input, *given) as call:
            call.result = await original(self, starting_agent, input, **options)
            return call.result

    return run


def _start_streaming(original: Any) -> Any:
    async def start_streaming(**given: Any) -> Any:
        resumed = given.get("run_state") if given.get("is_resumed_state") else None
        input = resumed or given.get("starting_input")
        rest = [given.get(name) for name in ("run_config", "context_wrapper", "session")]
        with _calling(given.get("starting_agent"), input, *rest) as call:
            call.result = given.get("streamed_result")
            if call.workflow:
                call.workflow.update(attrs={"streamed": True})
            return await original(**given)

    return start_streaming


def _turn(original: Any) -> Any:
    async def turn(*args: Any, **kwargs: Any) -> Any:
        call = active_call.get()
        if call is None or current() is None:
            return await original(*args, **kwargs)
        call.turns += 1
        call.step = span = start("step", f"turn {call.turns}", attrs=FRAMEWORK)
        if span is None:
            return await original(*args, **kwargs)
        try:
            with inside(span):
                result = await original(*args, **kwargs)
        except BaseException as error:
            span.end(error=error)
            raise
        with shielded("recording a turn"):
            call.note_state(span)  # Hooks and handoffs may change it too.
            if type(result.next_step).__name__ == "NextStepFinalOutput" and call.agent:
                call.agent.memo["output"] = result.next_step.output
        span.end()
        return result

    return turn
