"""AutoGen: the agents and teams of AgentChat, and the tools and memory of its core."""

from __future__ import annotations

import re
from typing import Any
from weakref import WeakKeyDictionary

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    Write,
    class_names,
    current,
    described,
    given,
    handoff,
    none_of,
    stopped_early,
)

_EXECUTOR = "autogen_core.code_executor:CodeExecutor"
_ONLY_THE_MESSAGE_LIMIT = re.compile(r"Maximum number of messages \d+ reached, [^,]*")
_handoff_targets: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def _content(message: Any) -> Any:
    return getattr(message, "content", message)


def _team(c: Call) -> Seeing:
    end = yield Seen(getattr(c.self, "name", type(c.self).__name__), given(c, "task"))
    if end.error is None:
        messages = getattr(end.result, "messages", None)
        end.output = _content(messages[-1]) if messages else None
        if reason := getattr(end.result, "stop_reason", None):
            end.attrs = {"stop_reason": reason}
            if _ended_at_a_limit(c.self, reason):
                stopped_early(reason, end.span)


def _ended_at_a_limit(team: Any, reason: str) -> bool:
    """A count of turns or messages is the plan, unless the team had another way to end.

    AutoGen tells why a team ended only in words.
    """
    condition = getattr(team, "_termination_condition", None)
    if reason.startswith("Maximum number of turns"):
        return condition is not None
    if _ONLY_THE_MESSAGE_LIMIT.fullmatch(reason):
        return "OrTerminationCondition" in class_names(condition)
    return reason == "Max rounds reached."


def _agent(c: Call) -> Seeing:
    agent = c.self
    instructions = "\n".join(map(_content, getattr(agent, "_system_messages", ())))
    attrs = described(instructions, (tool.name for tool in getattr(agent, "_tools", ())))
    attrs[Attr.HANDOFFS] = [each.target for each in getattr(agent, "_handoffs", {}).values()]
    said = [_content(message) for message in c.messages]
    end = yield Seen(agent.name, said[0] if len(said) == 1 else said, attrs=attrs, turns=True)
    if end.error is None:
        end.output = _content(getattr(end.result, "chat_message", None))
        if _used_every_iteration(agent, end.result):
            stopped_early("max_tool_iterations was reached", end.span)


def _used_every_iteration(agent: Any, response: Any) -> bool:
    """One round of tools, the default, is how such an agent is meant to work."""
    limit = getattr(agent, "_max_tool_iterations", 1)
    events = getattr(response, "inner_messages", None) or ()
    own = (event for event in events if event.source == agent.name)
    rounds = sum("ToolCallExecutionEvent" in class_names(event) for event in own)
    return 1 < limit == rounds and "HandoffMessage" not in class_names(response.chat_message)


def _handoff_tool(c: Call) -> Seeing:
    if (end := (yield None)).error is None:
        _handoff_targets[end.result] = c.self.target


def _tool(c: Call) -> Seen:
    tool, call_id = c.self, given(c, "call_id")
    if (target := _handoff_targets.get(tool)) and (here := current()):
        return handoff(tool.name, here.name, target, call_id)
    runs_agents = "TaskRunnerTool" in class_names(tool)
    own = getattr(tool, "_func", tool.run)
    return Seen(tool.name, dict(c.args), call_id=call_id, reenter=runs_agents, function=own)


CORE = [
    Tool("autogen_core.tools:BaseTool.run_json+", _tool),
    Tool("autogen_core.tools:BaseStreamTool.run_json_stream+", _tool),
    Tool(
        "autogen_core.tools:Workbench.call_tool+",
        lambda c: Seen(c.name, given(c, "arguments"), call_id=given(c, "call_id")),
        only=none_of("StaticWorkbench"),
    ),
    Tool(f"{_EXECUTOR}.execute_code_blocks+", lambda c: Seen("execute code", c.code_blocks)),
    Write(f"{_EXECUTOR}.start,stop,restart+"),
    Store("autogen_core.memory:Memory", but="update_context", only=none_of("ListMemory")),
]
CHAT = [
    Scope("autogen_agentchat.teams:BaseGroupChat.run_stream", "workflow", _team),
    Scope(
        "autogen_agentchat.agents:BaseChatAgent.on_messages,on_messages_stream+", "agent", _agent
    ),
    Watch("autogen_agentchat.base:Handoff.handoff_tool", _handoff_tool),
]


async def _call(target: Any, recorded: Recorded) -> Any:
    result = await target.run(task=recorded.input or None)
    return _content(result.messages[-1])


AGENTS = Agents(_call, ("autogen",))
