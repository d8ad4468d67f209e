"""Every `Model` of the Agents SDK. HTTP attaches to its span; one without HTTP is read here."""

from __future__ import annotations

from collections.abc import AsyncIterator
from functools import wraps
from typing import Any

import msgspec

from unspool.integrations.openai_agents_calls import FRAMEWORK, active_call
from unspool.integrations.patching import wrap
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback.boundary import Active
from unspool.providers.openai_responses import WIRE
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan, start

_PARAMETERS = ("system_instructions", "input", "model_settings", "tools", "schema", "handoffs")


def install() -> None:
    from agents import Model
    from agents.run_internal import model_retry

    wrap_implementations(
        Model, {"get_response": _get_response, "stream_response": _stream_response}
    )
    wrap(model_retry, "_sleep_for_retry", _back_off)


def _back_off(original: Any) -> Any:
    def back_off(delay: float) -> Any:
        return original(0.0 if Active.player and not Active.player.forked else delay)

    return back_off


class _ModelCall:
    def __init__(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.span: OpenSpan | None = None
        self.response: Any = None
        self._given = dict(zip(_PARAMETERS, args, strict=False), **kwargs)
        here = current()
        if here is not None and here.kind == "model":  # One model that wraps another.
            return
        with shielded("recording a model call"):
            name = getattr(model, "model", None)
            name = name if isinstance(name, str) else type(model).__name__
            self.span = start("model", name, attrs=FRAMEWORK)
            if self.span:
                self._describe_agent()

    def _describe_agent(self) -> None:
        """What an agent was given is known only once its first request is ready."""
        call = active_call.get()
        if call is None or call.agent is None:
            return
        call.handoffs = [handoff.agent_name for handoff in self._given.get("handoffs") or ()]
        if "tools" not in call.agent.attrs:
            attrs = {
                "instructions": self._given.get("system_instructions"),
                "tools": [tool.name for tool in self._given.get("tools") or ()],
                "handoffs": call.handoffs,
            }
            call.agent.update(attrs=attrs)

    def end(self, error: BaseException | None = None) -> None:
        if (span := self.span) is None:
            return
        output, attrs = UNSET, None
        with shielded("recording a model's answer"):
            if "attempts" not in span.memo:
                span.update(input=msgspec.to_builtins(self._prompt(span.name)))
                if self.response is not None:
                    output = msgspec.to_builtins(self._reply())
                    attrs = {"model": span.name, "usage": output.get("usage")}
            self._note_text(span)
        # The runner stops reading a stream once it has the whole response.
        done = isinstance(error, GeneratorExit) and self.response is not None
        span.end(output, None if done else error, attrs=attrs)

    def _prompt(self, model: str) -> Any:
        given = self._given
        functions = [
            {
                "type": "function",
                "name": tool.name,
                "description": getattr(tool, "description", None),
                "parameters": getattr(tool, "params_json_schema", None),
            }
            for tool in given.get("tools") or ()
        ]
        functions += [
            {"type": "function", "name": h.tool_name} for h in given.get("handoffs") or ()
        ]
        body = {"instructions": given.get("system_instructions"), "input": given.get("input")}
        return WIRE.read_request(body | {"model": model, "tools": functions}, "")

    def _reply(self) -> Any:
        usage = self.response.usage
        counts = (
            {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
            if usage
            else {}
        )
        items = [item.model_dump(mode="json", warnings=False) for item in self.response.output]
        body = {"status": "completed", "output": items}
        return WIRE.read_response(body | ({"usage": counts} if any(counts.values()) else {}))

    def _note_text(self, span: OpenSpan) -> None:
        """What the agent says while it is still at work."""
        items = self.response.output if self.response is not None else ()
        if span.parent and any(item.type == "function_call" for item in items):
            parts = (part for item in items if item.type == "message" for part in item.content)
            if text := "".join(getattr(part, "text", "") for part in parts):
                span.parent.note("text", {"text": text})


def _get_response(original: Any) -> Any:
    @wraps(original)
    async def get_response(self: Any, *args: Any, **kwargs: Any) -> Any:
        call = _ModelCall(self, args, kwargs)
        try:
            with inside(call.span or current()):
                call.response = await original(self, *args, **kwargs)
        except BaseException as error:
            call.end(error)
            raise
        call.end()
        return call.response

    return get_response


def _stream_response(original: Any) -> Any:
    @wraps(original)
    async def stream_response(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        call = _ModelCall(self, args, kwargs)
        within, events = call.span or current(), None
        try:
            events = aiter(original(self, *args, **kwargs))
            while True:
                with inside(within):
                    event = await anext(events, UNSET)
                if event is UNSET:
                    break
                if getattr(event, "type", None) == "response.completed":
                    call.response = event.response
                yield event
        except BaseException as error:
            try:
                if close := getattr(events, "aclose", None):
                    await close()
            finally:
                call.end(error)
            raise
        call.end()

    return stream_response
