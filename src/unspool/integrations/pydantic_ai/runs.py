"""One run of a Pydantic AI agent: its turns, validation and deferred tools."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Attr, current
from unspool.adapter.spans import UNSET, OpenSpan, shielded, start
from unspool.integrations.pydantic_ai.graph import agent_name, declared_graph, function_tools
from unspool.integrations.pydantic_ai.messages import arguments_of, is_retry, retry_reason

FRAMEWORK = {Attr.FRAMEWORK: "pydantic_ai"}
# What `replay --agent` has to pass again, beside the prompt.
GIVEN_OPTIONS = ("deps", "message_history", "deferred_tool_results", "model_settings")


class CalledTools(set[str]):
    """The ids of the calls whose tools ran in a turn."""


class RecordedRun:
    has_streamed_all = False

    def __init__(self, agent: Any, options: dict[str, Any]) -> None:
        self._agent, self._options = agent, options
        self._node: Any = None
        self._turns = self._invalid = 0
        self.workflow: OpenSpan | None = None
        self.span: OpenSpan | None = None
        self.turn: OpenSpan | None = None

    def next_turn(self, node: Any) -> None:
        if self.span is None or node is self._node:  # A node is streamed and then run.
            return
        self._node = node
        if self.turn:
            self._note_retries(self.turn, node.request.parts)
            self.turn.end()
        self._turns += 1
        self.turn = start("step", f"turn {self._turns}", attrs=FRAMEWORK, parent=self.span)

    def begin(self, prompt: Any) -> None:
        name, here = agent_name(self._agent), current()
        if here is None or here.kind != "tool":
            options = {name: self._options.get(name) for name in GIVEN_OPTIONS}
            given = {name: value for name, value in options.items() if value is not None}
            self.workflow = start("workflow", name, prompt, {**FRAMEWORK, Attr.GIVEN: given})
            if self.workflow is None:
                return
        attrs: dict[str, Any] = {**FRAMEWORK, Attr.TOOLS: list(function_tools(self._agent))}
        if instructions := _fixed_instructions(self._agent):
            attrs[Attr.INSTRUCTIONS] = instructions
        self.span = start("agent", name, prompt, attrs, parent=self.workflow)
        if self.span and (results := self._options.get("deferred_tool_results")):
            self._note_resume(self.span, results)
        if self.workflow:
            self.workflow.note("graph", declared_graph(self._agent))

    def end(self, run: Any, error: BaseException | None) -> None:
        output, status = UNSET, None
        with shielded("recording the end of a Pydantic AI agent"):
            result = run.result if run and self.span else None
            if result is not None:
                # An error after the result is that of the program's own `async with` block.
                output, error = result.output, None
                status = self._note_pauses(output)
            elif error is None and self.has_streamed_all:
                pass  # Early releases give a streamed run no result.
            elif error is None or type(error).__name__ == "RunCancelled":
                error, status = None, "cancelled"
            self._link(run, paused=status == "paused")
        if self.turn:
            self.turn.end(error=error, status=status)
        for span in (self.span, self.workflow):
            if span:
                span.end(output, error, status)
        self._node = None

    def _link(self, run: Any, *, paused: bool) -> None:
        """Every run gets a conversation id, but it is a group only where it can link runs."""
        if self.workflow is None or run is None:
            return
        attrs = {Attr.TRACE_ID: getattr(run, "run_id", None)}
        names = ("conversation_id", "conversation", "message_history")
        if paused or self.workflow.owns_run or any(self._options.get(name) for name in names):
            attrs[Attr.GROUP] = getattr(run, "conversation_id", None)
        self.workflow.update(attrs={name: value for name, value in attrs.items() if value})

    def _note_retries(self, turn: OpenSpan, parts: Any) -> None:
        for part in filter(is_retry, parts):
            if getattr(part, "tool_call_id", None) in turn.part(CalledTools):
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
