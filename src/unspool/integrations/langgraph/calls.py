"""A running LangGraph graph and its steps: state changes, routes, retries, pauses and resumes."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextvars import ContextVar
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from unspool.adapter import Attr, current
from unspool.adapter.spans import UNSET, OpenSpan, shielded
from unspool.integrations.langchain.calls import ChainCall, control_flow_status
from unspool.integrations.langchain.messages import readable
from unspool.integrations.langgraph.graph import (
    END,
    START,
    agent_tools,
    command_choices,
    declared_graph,
    is_node_of,
    node_id,
)
from unspool.integrations.langgraph.state import State, states_after_each

FRAMEWORK = {Attr.FRAMEWORK: "langgraph"}
ROOT_CHANNEL = "__root__"
UNNAMED = "LangGraph"

# Callbacks name a graph but do not hand it over. A list, so that taking it holds for every task.
starting_graph: ContextVar[list[Any] | None] = ContextVar("unspool_graph", default=None)
_declared: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()
_scopes: set[tuple[str, str]] = set()
_scopes_lock = threading.Lock()


def take_starting_graph() -> Any:
    waiting = starting_graph.get()
    return waiting.pop() if waiting else None


def is_step(parent: ChainCall, name: str, metadata: Any) -> bool:
    """Everything inside a node inherits its metadata, so only a new namespace marks a new step."""
    namespace = metadata.get("langgraph_checkpoint_ns", parent.namespace)
    return bool(namespace != parent.namespace and name == metadata.get("langgraph_node"))


def _nearest(call: ChainCall | None, kind: type[ChainCall]) -> Any:
    while call is not None and not isinstance(call, kind):
        call = call.parent
    return call


class GraphCall(ChainCall):
    """A subgraph that is a node has no span of its own: that node's step stands for it."""

    loop: Any = None
    workflow: OpenSpan | None = None

    def begin(self, graph: Any, inputs: Any, metadata: Any) -> None:
        self.graph = graph
        self.namespace = metadata.get("langgraph_checkpoint_ns")
        self.steps: dict[str, StepCall] = {}
        self.pauses: dict[str, dict[str, Any]] = {}
        self._scope: str | None = None
        step = _nearest(self.parent, StepCall)
        in_step = step is not None and self.host is step.span
        is_node = (
            in_step and step.owner is not None and is_node_of(step.owner.graph, step.name, graph)
        )
        self.path: tuple[str, ...] = step.path if is_node else ()
        self._scope_name = "/".join(self.path) or (step.name if in_step else "state")
        tools, here = agent_tools(graph), current()
        in_tool = here is not None and here.kind == "tool"
        if not in_step and (tools is None or not in_tool):
            self._show_workflow(inputs, metadata)
        elif tools is None and not is_node:
            name = "subgraph" if self.name == UNNAMED else self.name
            self.show("workflow", readable(inputs), {**FRAMEWORK, Attr.SUBGRAPH: True}, name)
        if tools is not None and (self.host or in_tool):
            name = "agent" if self.name == UNNAMED else self.name
            self.show("agent", readable(inputs), {**FRAMEWORK, Attr.TOOLS: tools}, name)
        if not is_node and (span := self.workflow or self.span):
            with shielded("reading a LangGraph graph"):
                if graph not in _declared:
                    _declared[graph] = declared_graph(graph)
                span.note("graph", _declared[graph])

    def _show_workflow(self, inputs: Any, metadata: Any) -> None:
        attrs = {**FRAMEWORK, Attr.TRACE_ID: str(self.run_id)}
        if (thread := metadata.get("thread_id")) is not None:
            attrs[Attr.GROUP] = str(thread)
        self.show("workflow", inputs, attrs)
        self.workflow = self.span

    def attach(self, loop: Any) -> None:
        """Also keeps what `replay --agent` has to pass again, beside the input."""
        self.loop = loop
        with shielded("recording the settings of a LangGraph call"):
            if self.workflow and self.parent is None:
                names = loop.config["configurable"]
                own = {k: v for k, v in names.items() if not k.startswith(("__", "checkpoint_"))}
                context = getattr(names.get("__pregel_runtime"), "context", None)
                if own or context is not None:
                    given = {"config": {"configurable": own}, "context": context}
                    self.workflow.update(attrs={Attr.GIVEN: given})

    @property
    def outermost(self) -> GraphCall:
        found = self
        while (outer := _nearest(found.parent, GraphCall)) is not None:
            found = outer
        return found

    def note_state(self, before: State, after: State, updates: dict[str, State]) -> None:
        """Give each step of a superstep its share of the change. `updates` is by task id."""
        states = states_after_each(before, after, list(updates.values()))
        for task_id, state in zip(updates, states, strict=True):
            step = self.steps.get(task_id)
            span = step.span if step and step.span else self.span
            if span is None:
                continue
            data = {} if self._scope else {"before": _shown(before)}
            self._scope = self._scope or _claim_scope(span, self._scope_name)
            span.note("state", {"scope": self._scope, "value": _shown(state), **data})

    def note_pause(self, span: OpenSpan, interrupts: Iterable[Any]) -> None:
        """Say what is asked where it was first seen. A breakpoint is known by its checkpoint."""
        top = self.outermost
        found = [{"reason": "interrupt", "payload": i.value, "token": i.id} for i in interrupts]
        if not found:
            waiting = sorted({task.name for task in self.loop.tasks.values()})
            token = top.loop.checkpoint["id"]
            found = [{"reason": "breakpoint", "payload": {"next": waiting}, "token": token}]
        for pause in found:
            if top.pauses.setdefault(pause["token"], pause) is pause:
                span.note("pause", pause)

    def succeed(self, output: Any) -> None:
        self._end(readable(output), None, "paused" if self.pauses else None)

    def fail(self, error: BaseException) -> None:
        status = control_flow_status(error)
        self._end(UNSET, None if status else error, status)

    def _end(self, output: Any, error: BaseException | None, status: str | None) -> None:
        if self.host and self._scope:
            _scopes.discard((self.host.run.id, self._scope))
        self.loop = None
        self.steps.clear()
        for span in (self.span, self.workflow):
            if span:
                span.end(output, error, status)


class StepCall(ChainCall):
    """One attempt at a node, or at a task of the functional API."""

    attempt = 1
    failure: str | None = None

    def begin(self, inputs: Any, metadata: Any) -> None:
        self.namespace = namespace = metadata["langgraph_checkpoint_ns"]
        self.owner: GraphCall | None = _nearest(self.parent, GraphCall)
        self.path: tuple[str, ...] = (*(self.owner.path if self.owner else ()), self.name)
        if self.name == START:
            return
        self.show("step", readable(inputs), {**FRAMEWORK, Attr.NODE: node_id(self.path)})
        if self.owner is None or self.span is None:
            return
        task_id = namespace.rpartition(":")[2]
        earlier, self.owner.steps[task_id] = self.owner.steps.get(task_id), self
        if earlier and earlier.failure:
            self.attempt = earlier.attempt + 1
            self.span.note("retry", {"attempt": self.attempt, "error": earlier.failure})

    def succeed(self, output: Any) -> None:
        for result in output if isinstance(output, list | tuple) else (output,):
            if type(result).__name__ == "Command":
                self._note_jump(result)
        super().succeed(output)

    def fail(self, error: BaseException) -> None:
        status = control_flow_status(error)
        if self.span is None or status is None:
            self.failure = f"{type(error).__name__}: {error}"
            return super().fail(error)
        if status == "paused" and self.owner and self.owner.loop:
            self.owner.note_pause(self.span, error.args[0] if error.args else ())
        if status != "ok":
            return self.span.end(status=status)
        # A jump to the parent graph: it is a route of the step that it arrives at.
        command = error.args[0]
        if command.graph != command.PARENT:
            self._note_jump(command)
        self.span.end(readable(command))

    def note_route(
        self, taken: Iterable[Any], choices: Iterable[str], mode: str, intent: str | None = None
    ) -> None:
        names = dict.fromkeys(str(getattr(target, "node", target)) for target in taken)
        to = [name for name in names if name != END]
        others = [name for name in choices if name not in names]
        data = {
            "source": "START" if self.name == START else self.name,
            "to": to[0] if len(to) == 1 else to or None,
            "mode": mode,
            "candidates": [{"name": "END" if name == END else name} for name in (*to, *others)],
        }
        if self.host:
            self.host.note("route", data | ({"intent": intent} if intent else {}))

    def _note_jump(self, command: Any) -> None:
        if goto := command.goto:
            choices = command_choices(self.owner.graph, self.name) if self.owner else []
            self.note_route(goto if isinstance(goto, list | tuple) else [goto], choices, "command")


def _shown(state: State) -> Any:
    return readable(state.get(ROOT_CHANNEL, state))


def _claim_scope(span: OpenSpan, name: str) -> str:
    """Graphs that run at the same time must not be diffed against each other."""
    with _scopes_lock:
        names = (name if number == 1 else f"{name} #{number}" for number in count(1))
        scope = next(scope for scope in names if (span.run.id, scope) not in _scopes)
        _scopes.add((span.run.id, scope))
    return scope
