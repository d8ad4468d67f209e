"""Where the Agents SDK is hooked: its runs and turns here, and the rest beside them."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Call, Scope, Seeing, Seen, Setup, Watch, current, given
from unspool.adapter.spans import UNSET, ignored, shielded
from unspool.integrations.openai_agents import TraceProcessor, models, sessions, spans, tools
from unspool.integrations.openai_agents.calls import RunnerCall, Traced, active_call


def _calling(c: Call, call: RunnerCall, input: Any, context: Any) -> Seeing:
    if (session := given(c, "session")) is not None:
        sessions.watch_session(session)
    with shielded("recording an agent's run"):
        call.begin(c.starting_agent, input, given(c, "run_config"), context)
    token = active_call.set(call)
    end = yield Seen(span=call.workflow)
    call.result = call.result or end.result
    call.end(end.error)
    with ignored(ValueError):  # An abandoned coroutine is closed from another context.
        active_call.reset(token)


def _run(c: Call) -> Seeing:
    return _calling(c, RunnerCall(), c.input, given(c, "context"))


def _run_streamed(c: Call) -> Seeing:
    resumed = c.run_state if given(c, "is_resumed_state") else None
    call = RunnerCall(streamed=c.streamed_result)
    return _calling(c, call, resumed or c.starting_input, c.context_wrapper)


def _turn(c: Call) -> Seeing:
    if (call := active_call.get()) is None or current() is None:
        return
    call.turns += 1
    end = yield Seen(f"turn {call.turns}", state=call.context)
    call.turn, end.output = end.span, UNSET
    if end.error is None:
        step = end.result.next_step
        call.next_agent = getattr(step, "new_agent", None)
        if type(step).__name__ == "NextStepFinalOutput" and call.agent:
            call.agent.part(Traced).output = step.output


_LOOP = "agents.run_internal.run_loop"
_RUN, _RUN_STREAMED = "agents.run:AgentRunner.run", f"{_LOOP}:start_streaming"

HOOKS = [
    Setup("agents:TracingProcessor", lambda base: base.register(TraceProcessor)),
    # Without these two, the context that a tool changes would not be put back.
    Watch(_RUN, _run, required=True),
    Watch(_RUN_STREAMED, _run_streamed, required=True),
    Scope(f"{_LOOP}:run_single_turn,run_single_turn_streamed", "step", _turn),
    *spans.HOOKS,
    *models.HOOKS,
    *tools.HOOKS,
    *sessions.HOOKS,
]
