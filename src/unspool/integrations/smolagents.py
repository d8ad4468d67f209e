"""smolagents. A `CodeAgent`'s code runs again in a replay, and the tools that it calls do not."""

from __future__ import annotations

from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Tool,
    Watch,
    arguments,
    described,
    given,
    skips_waits,
    stopped_early,
)

_OPTIONS = ("reset", "additional_args", "max_steps")


def _run(c: Call) -> Seeing:
    agent = c.self
    attrs = described(agent.instructions, [*agent.tools, *agent.managed_agents])
    attrs[Attr.GIVEN] = {name: value for name, value in arguments(c).items() if name in _OPTIONS}
    end = yield Seen(agent.name or type(agent).__name__, c.task, attrs=attrs, turns=True)
    if end.error is None:
        answer = getattr(end.result, "output", end.result)  # Of a stream, or a full result.
        end.output = str(answer) if isinstance(answer, str) else answer


def _tool(c: Call) -> Seen | None:
    tool = c.self
    if tool.name == "final_answer" and type(tool).__module__.startswith("smolagents."):
        return None
    passed = arguments(c)
    passed.pop("sanitize_inputs_outputs", None)
    names = {f"#{position}": name for position, name in enumerate(tool.inputs, 1)}
    named = {names.get(key, key): value for key, value in passed.items()}
    return Seen(tool.name, named, function=tool.forward)


def _managed(c: Call) -> Seen:
    return Seen(c.self.name, {"task": given(c, "task")}, reenter=True)


def _without_waiting(c: Call) -> None:
    if skips_waits():
        c.self.wait_seconds = 0.0


HOOKS = [
    Scope("smolagents.agents:MultiStepAgent.run", "agent", _run),
    Tool("smolagents.agents:MultiStepAgent.__call__", _managed, required=False),
    Tool("smolagents.tools:Tool.__call__+", _tool),
    Watch(
        "smolagents.agents:MultiStepAgent._handle_max_steps_reached?",
        lambda _: stopped_early("max_steps was reached, so an answer was forced"),
    ),
    Watch("smolagents.utils:Retrying.__call__?", _without_waiting),
]


def _call(agent: Any, recorded: Recorded) -> Any:
    return agent.run(recorded.input, **recorded.given)


AGENTS = Agents(_call, ("smolagents",))
