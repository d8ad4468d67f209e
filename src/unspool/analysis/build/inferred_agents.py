"""Agents, turns and tools around the model calls that the gateway saw, and nothing else did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from unspool.analysis.build.conversations import Conversation, Heard, Turn, Use, conversations_of
from unspool.analysis.build.delegation import link_sub_agents
from unspool.analysis.build.inferred import span_around, tool_span
from unspool.model.keys import Attr
from unspool.model.messages import Part
from unspool.model.runs import Span
from unspool.providers.loose import obj, string
from unspool.store.records import Records

_NAMING_ARGUMENTS = ("subagent_type", "agent_type", "agent_name", "agent")
_HANDOFF = "transfer_to_"


class AgentInference:
    """Remembers what each request said, so that a growing run is read once."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._heard: dict[str, Heard] = {}

    def heard(self, model: Span) -> Heard:
        if model.id not in self._heard:
            self._heard[model.id] = Heard(self._records.spans[model.id], self._records)
        return self._heard[model.id]

    def spans(self, recorded: list[Span], *, alive: bool) -> list[Span]:
        """`recorded` are in start order. Their model calls and tools get new parents."""
        calls: dict[str | None, list[tuple[Span, Heard]]] = defaultdict(list)
        for span in recorded:
            is_alone = span.attrs.get(Attr.GATEWAY) and not span.attrs.get(Attr.FRAMEWORK)
            if span.call and span.call.api and is_alone:
                calls[span.parent].append((span, self.heard(span)))
        if not calls:
            return []
        tree = _Tree([span for span in recorded if span.kind == "tool"], alive)
        for parent, seen in calls.items():
            tree.add_top(link_sub_agents(conversations_of(seen)), parent)
        # An agent is made after its turns, and starts with the first of them.
        return sorted(tree.spans, key=lambda span: span.kind != "agent")


class _Tree:
    def __init__(self, tools: list[Span], alive: bool) -> None:
        self.spans: list[Span] = []
        self._alive = alive
        self._tools: dict[str, list[Span]] = defaultdict(list)
        for tool in tools:
            self._tools[tool.name].append(tool)
        self._names: dict[int, str] = {}
        self._waiting: list[tuple[Conversation, str, str]] = []

    def add_top(self, conversations: list[Conversation], parent: str | None) -> None:
        agents = [each for each in conversations if _is_agent(each)]
        for each in agents:
            usual = f"agent {len(self._names) + 1}" if self._names else "main"
            self._add_agents(each, parent, self._names.setdefault(each.outline.setup, usual))
        while self._waiting:
            self._add_agents(*self._waiting.pop())
        aside = [turn.model for c in conversations if not _is_agent(c) for turn in c.turns]
        if agents and aside:
            self._around("custom", "side calls", parent, aside, aside[0].id)

    def _add_agents(self, conversation: Conversation, parent: str | None, name: str) -> None:
        """One, and another after each handoff."""
        steps: list[Span] = []
        numbers, turns = count(1), conversation.turns
        first = turns[0]
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            parts = [turn.model, *self._tools_of(turn, name)]
            steps.append(self._around("step", f"turn {next(numbers)}", None, parts, turn.model.id))
            handoff = next((part for part in parts if part.kind == "handoff"), None)
            if handoff or following is None:
                agent = self._around("agent", name, parent, steps, first.model.id)
                _tell_task_and_answer(agent, first, turn)
            if handoff and following:
                name, steps, first = handoff.attrs[Attr.TO], [], following

    def _tools_of(self, turn: Turn, agent: str) -> Iterator[Span]:
        for use in turn.uses:
            if tool := self._recorded(use) or self._inferred(use, agent):
                for each in use.started:
                    if _is_agent(each):
                        self._waiting.append((each, tool.id, _name_of(use)))
                    else:
                        each.turns[0].model.parent = tool.id
                yield tool

    def _recorded(self, use: Use) -> Span | None:
        """An MCP tool is offered as `mcp__SERVER__NAME`."""
        name, asked = use.call.name or "", use.turn.model.started
        tools = self._tools[name] or self._tools[name.split("__", 2)[-1]]
        for tool in tools:
            if use.answered is not None and tool.started > use.answered:
                break
            has_its_id = use.call.id and tool.attrs.get(Attr.CALL_ID) == use.call.id
            if tool.started >= asked and (has_its_id or tool.input == use.call.arguments):
                tools.remove(tool)
                tool.attrs = {**tool.attrs, Attr.CALL_ID: use.call.id}
                return tool
        return None

    def _inferred(self, use: Use, agent: str) -> Span | None:
        model = use.turn.model
        is_under_way = self._alive and model.ended is not None and not use.turn.after
        if use.result is None and not (use.started or is_under_way):
            return None  # Nothing shows that it ran.
        asked = min(filter(None, (model.ended, use.answered)), default=model.started)
        key, result = f"{model.id} {use.number}", use.result or Part("tool_result")
        tool = tool_span(key, None, use.call, result, asked, use.answered)
        tool.inferred = True
        if use.result is None:
            tool.status = "running" if self._alive else "interrupted"
        if tool.name.startswith(_HANDOFF):
            tool.kind, target = "handoff", tool.name.removeprefix(_HANDOFF)
            tool.name = f"{agent} → {target}"
            tool.attrs |= {Attr.FROM: agent, Attr.TO: target}
        elif use.started and _only_delegates(use.call):
            tool.attrs[Attr.REENTERED] = True
        self.spans.append(tool)
        return tool

    def _around(
        self, kind: str, name: str, parent: str | None, parts: list[Span], key: str
    ) -> Span:
        self.spans.append(span := span_around(kind, name, parent, parts, key))
        return span


def _is_agent(conversation: Conversation) -> bool:
    """Otherwise it is one call, for a title or a summary, say."""
    first, *more = conversation.turns
    has_tools = conversation.outline.has_tools and not conversation.branch
    return bool(more or first.uses or has_tools)


def _name_of(use: Use) -> str:
    named = (string(obj(use.call.arguments).get(name)) for name in _NAMING_ARGUMENTS)
    return next(filter(None, named), use.call.name or "agent")[:100]


def _only_delegates(call: Part) -> bool:
    """Claude Code's tool for sub-agents does nothing else, unless it makes them a work tree."""
    arguments = obj(call.arguments)
    is_claudes = call.name in ("Agent", "Task") and {"prompt", "description"} <= arguments.keys()
    return is_claudes and not arguments.get("isolation")


def _tell_task_and_answer(agent: Span, first: Turn, last: Turn) -> None:
    task = next(reversed(first.opening), None)
    answer = None if last.uses else last.reply.text or None
    agent.load_input, agent.load_output = lambda: task, lambda: answer
