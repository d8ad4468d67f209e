"""Pydantic AI: agents, their turns, validation and deferred tools.

It hooks classes and adds no capability or tracer, so the program's instrumentation is untouched.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from unspool.integrations import pydantic_ai_seams
from unspool.integrations.patching import wrap
from unspool.integrations.pydantic_ai_graph import agent_name, declared_graph, function_tools
from unspool.integrations.pydantic_ai_messages import arguments_of, is_retry, retry_reason
from unspool.integrations.pydantic_ai_seams import FRAMEWORK
from unspool.recorder.current import add_locator, current
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan, start

Method = Callable[..., Any]

# What `replay --agent` has to pass again, beside the prompt.
GIVEN_OPTIONS = ("deps", "message_history", "deferred_tool_results", "model_settings")

_running: ContextVar[RecordedRun | None] = ContextVar("unspool_pydantic_ai", default=None)


def install() -> None:
    from pydantic_ai import Agent, ModelRequestNode

    wrap(Agent, "iter", _iter)
    wrap(ModelRequestNode, "run", _new_turn)
    wrap(ModelRequestNode, "stream", _new_turn)
    add_locator(_locate)
    pydantic_ai_seams.install()


def _locate() -> OpenSpan | None:
    return (running.turn or running.span) if (running := _running.get()) else None


def _iter(original: Method) -> Method:
    @functools.wraps(original)
    def iter_(self: Any, user_prompt: Any = None, **options: Any) -> Any:
        # An agent looks for its name among its caller's variables, which must not be ours.
        if options.pop("infer_name", True) and self.name is None:
            self._infer_name(inspect.currentframe())
        manager = original(self, user_prompt, infer_name=False, **options)
        return RecordedRun(manager, self, user_prompt, options)

    return iter_


def _new_turn(original: Method) -> Method:
    @functools.wraps(original)
    def request(node: Any, /, *args: Any, **kwargs: Any) -> Any:
        if running := _running.get():
            with shielded("recording a turn of a Pydantic AI agent"):
                running.next_turn(node)
        return original(node, *args, **kwargs)

    return request


class RecordedRun:
    """Stands in for the context manager that every way of running an agent goes through."""

    def __init__(self, manager: Any, agent: Any, prompt: Any, options: dict[str, Any]) -> None:
        self._manager, self._agent, self._prompt, self._options = manager, agent, prompt, options
        self._run: Any = None
        self._node: Any = None
        self._turns = self._invalid = 0
        self.workflow: OpenSpan | None = None
        self.span: OpenSpan | None = None
        self.turn: OpenSpan | None = None

    async def __aenter__(self) -> Any:
        with shielded("recording a Pydantic AI agent"):
            self._begin()
        self._token = _running.set(self)
        try:
            self._run = await self._manager.__aenter__()
        except BaseException as error:
            self._leave(error)
            raise
        return self._run

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> Any:
        try:
            suppressed = await self._manager.__aexit__(kind, error, trace)
        except BaseException as raised:
            self._leave(raised)
            raise
        self._leave(None if suppressed else error)
        return suppressed

    def next_turn(self, node: Any) -> None:
        if self.span is None or node is self._node:  # A node is streamed and then run.
            return
        self._node = node
        if self.turn:
            self._note_retries(self.turn, node.request.parts)
            self.turn.end()
        self._turns += 1
        self.turn = start("step", f"turn {self._turns}", attrs=FRAMEWORK, parent=self.span)

    def _begin(self) -> None:
        name, here = agent_name(self._agent), current()
        if here is None or here.kind != "tool":
            options = {name: self._options.get(name) for name in GIVEN_OPTIONS}
            given = {name: value for name, value in options.items() if value is not None}
            self.workflow = start("workflow", name, self._prompt, {**FRAMEWORK, "given": given})
            if self.workflow is None:
                return
        attrs: dict[str, Any] = {**FRAMEWORK, "tools": list(function_tools(self._agent))}
        if instructions := _fixed_instructions(self._agent):
            attrs["instructions"] = instructions
        self.span = start("agent", name, self._prompt, attrs, parent=self.workflow)
        if self.span and (results := self._options.get("deferred_tool_results")):
            self._note_resume(self.span, results)
        if self.workflow:
            self.workflow.note("graph", declared_graph(self._agent))

    def _leave(self, error: BaseException | None) -> None:
        with suppress(ValueError):  # A stream may be closed from another task.
            _running.reset(self._token)
        output, status = UNSET, None
        with shielded("recording the end of a Pydantic AI agent"):
            result = self._run.result if self._run and self.span else None
            if result is not None:
                # An error after the result is that of the program's own `async with` block.
                output, error = result.output, None
                status = self._note_pauses(output)
            elif error is None or type(error).__name__ == "RunCancelled":
                error, status = None, "cancelled"
            self._link(paused=status == "paused")
        if self.turn:
            self.turn.end(error=error, status=status)
        for span in (self.span, self.workflow):
            if span:
                span.end(output, error, status)
        self._run = self._node = None

    def _link(self, *, paused: bool) -> None:
        """Every run gets a conversation id, but it is a group only where it can link runs."""
        if self.workflow is None or self._run is None:
            return
        attrs = {"trace_id": getattr(self._run, "run_id", None)}
        names = ("conversation_id", "conversation", "message_history")
        if paused or self.workflow.owns_run or any(self._options.get(name) for name in names):
            attrs["group"] = getattr(self._run, "conversation_id", None)
        self.workflow.update(attrs={name: value for name, value in attrs.items() if value})

    def _note_retries(self, turn: OpenSpan, parts: Any) -> None:
        for part in filter(is_retry, parts):
            if getattr(part, "tool_call_id", None) in turn.memo.get("tool calls", ()):
                continue  # The tool ran and asked for this itself.
            reason, name = retry_reason(part), getattr(part, "tool_name", None)
            self._invalid += 1
            turn.note("validation", {"ok": False, "error": reason, "name": name or "output"})
            turn.note("retry", {"attempt": self._invalid + 1, "error": reason})

    def _note_pauses(self, output: Any) -> str | None:
        span = self.turn or self.span
        if span is None or type(output).__name__ != "DeferredToolRequests":
            return None
        for reason, waiting in (("approval", output.approvals), ("deferred tool", output.calls)):
            for call in waiting:
                asked = {"name": call.tool_name, "arguments": arguments_of(call)}
                token = {"token": call.tool_call_id}
                span.note("pause", {"reason": reason, "payload": asked, **token})
                if reason == "approval":
                    span.note("approval", {**asked, "approved": None, **token})
        return "paused"

    def _note_resume(self, span: OpenSpan, results: Any) -> None:
        history = self._options.get("message_history") or ()
        parts = (part for message in history[-2:] for part in message.parts)
        calls = {part.tool_call_id: part for part in parts if part.part_kind == "tool-call"}
        for token, answer in results.approvals.items():
            approved = answer is True or getattr(answer, "kind", None) == "tool-approved"
            data = {"approved": approved, "token": token}
            if call := calls.get(token):
                data |= {"name": call.tool_name, "arguments": arguments_of(call)}
            span.note("approval", data)
            span.note("resume", {"token": token, "value": approved})
        for token, value in results.calls.items():
            span.note("resume", {"token": token, "value": value})


def _fixed_instructions(agent: Any) -> str:
    """Those that are text. Functions are not called: the model span shows what they gave."""
    given = (*getattr(agent, "_system_prompts", ()), *(getattr(agent, "_instructions", None) or ()))
    texts = (getattr(item, "instruction", item) for item in given)
    return "\n\n".join(text for text in texts if isinstance(text, str))
