"""CrewAI: crews, flows, agents and their memory."""

from __future__ import annotations

import inspect
from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Read,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    Write,
    arguments,
    class_names,
    described,
    given,
    note_pause,
    stopped_early,
)

_MEMORY = "crewai.memory.unified_memory:Memory"
_KNOWLEDGE = "crewai.knowledge.knowledge:Knowledge"
_FLOW = "crewai.flow.flow:Flow"
_CONTROL = {"HumanFeedbackPending": "paused"}


def _raw(output: Any) -> Any:
    return getattr(output, "raw", output)


def _only_opens_a_stream(c: Call) -> bool:
    """The work is done by a second call, for which CrewAI turns `stream` off."""
    return bool(getattr(c.self, "stream", False))


def _crew(c: Call) -> Seen | None:
    if _only_opens_a_stream(c):
        return None
    return Seen(c.self.name or "crew", given(c, "inputs") or {}, attrs={Attr.GIVEN: {}})


def _is_the_programs(flow: Any) -> bool:
    """CrewAI builds its own agent loop and memory from flows too."""
    return not type(flow).__module__.startswith("crewai.") or not flow.suppress_flow_events


def _flow(c: Call) -> Seeing | None:
    if _only_opens_a_stream(c):
        return None
    return _running(c.self, given(c, "inputs") or {}, attrs={Attr.GIVEN: {}})


def _resume(c: Call) -> Seeing:
    return _running(c.self, c.feedback, resumes=c.self.flow_id)


def _running(flow: Any, input: Any, **details: Any) -> Seeing:
    if _is_the_programs(flow):
        end = yield Seen(flow.name or type(flow).__name__, input, **details)
        if "HumanFeedbackPending" in class_names(end.result):
            end.status = "paused"
            note_pause(end.span, flow.flow_id)


def _method(c: Call) -> Seen | None:
    return Seen(c.method_name, state=c.self._state) if _is_the_programs(c.self) else None


def _task(c: Call) -> Seen:
    task = c.self
    return Seen(task.name or task.description.strip().partition("\n")[0][:60], task.description)


def _agent(c: Call) -> Seen:
    agent, task = c.self, given(c, "task")
    tools = given(c, "tools") or agent.tools or ()
    attrs = described(f"{agent.goal}\n\n{agent.backstory}", (tool.name for tool in tools))
    if task is None:
        attrs[Attr.GIVEN] = {}
    input = task.description if task else given(c, "messages")
    return Seen(agent.role.strip(), input, attrs=attrs, turns=True)


def _tool(c: Call) -> Seen:
    delegates = "BaseAgentTool" in class_names(c.self)
    own = getattr(c.self, "func", c.self._run)
    return Seen(_name(c.self), arguments(c), reenter=delegates, function=own)


def _structured_tool(c: Call) -> Seen | None:
    """One that was made of a `BaseTool` calls that."""
    of_a_base_tool = inspect.ismethod(c.self.func) and "BaseTool" in class_names(
        c.self.func.__self__
    )
    return None if of_a_base_tool else Seen(_name(c.self), c.input)


def _name(tool: Any) -> str:
    """As the model knows it."""
    from crewai.utilities.string_utils import sanitize_tool_name

    return str(sanitize_tool_name(tool.name))


HOOKS = [
    Scope("crewai.crew:Crew.kickoff,akickoff", "workflow", _crew, output=_raw),
    Scope(f"{_FLOW}.kickoff_async", "workflow", _flow, output=_raw, control=_CONTROL),
    Scope(f"{_FLOW}.resume_async?", "workflow", _resume, output=_raw, control=_CONTROL),
    Scope(
        f"{_FLOW}._execute_method", "step", _method, output=lambda r: _raw(r[0]), control=_CONTROL
    ),
    Scope("crewai.task:Task._execute_core,_aexecute_core", "step", _task, output=_raw),
    Scope(
        "crewai.agent.core:Agent.execute_task,aexecute_task,kickoff,kickoff_async",
        "agent",
        _agent,
        output=_raw,
    ),
    Watch(
        "crewai.utilities.agent_utils:handle_max_iterations_exceeded?",
        lambda _: stopped_early("max_iter was reached, so an answer was forced"),
    ),
    Tool(["crewai.tools.base_tool:BaseTool._run,_arun+", "crewai.tools.base_tool:Tool.run"], _tool),
    Tool("crewai.tools.structured_tool:CrewStructuredTool.invoke,ainvoke", _structured_tool),
    Read(f"{_MEMORY}.recall,extract_memories", "memory"),
    Read(f"{_MEMORY}.remember,forget", "memory change", lambda _: None, writes=True),
    Write(f"{_MEMORY}.remember_many", lambda _: []),
    Store(_MEMORY),
    Store(_KNOWLEDGE),
    Store("crewai.flow.persistence.base:FlowPersistence"),
    Store("crewai.memory.storage.kickoff_task_outputs_storage:KickoffTaskOutputsSQLiteStorage"),
    Write(
        "crewai.memory.storage.kickoff_task_outputs_storage:"
        "KickoffTaskOutputsSQLiteStorage._initialize_db"
    ),
    Write("crewai.task:Task._save_file"),
]


def _call(target: Any, recorded: Recorded) -> Any:
    return _raw(target.kickoff(recorded.input or None))


AGENTS = Agents(_call, ("crewai",), is_call=lambda recorded: Attr.GIVEN in recorded.span.attrs)
