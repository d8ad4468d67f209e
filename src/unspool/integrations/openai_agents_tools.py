"""The Agents SDK's tools and guardrails, seen inside its error handling, which hides exceptions.

The SDK is handed a copy of the tool for one call, so the program's own objects never change.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from unspool.integrations.openai_agents_calls import FRAMEWORK, active_call
from unspool.integrations.patching import wrap
from unspool.playback import boundary
from unspool.providers.loose import parsed
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan, start

# For each action: the field of its call that holds the tool, and the tool's field that runs.
_LOCAL_TOOLS = {
    "LocalShellAction": ("local_shell_tool", "executor"),
    "ShellAction": ("shell_tool", "executor"),
    "CustomToolAction": ("custom_tool", "on_invoke_tool"),
    "ApplyPatchAction": ("apply_patch_tool", "editor"),
}


def install() -> None:
    import agents
    from agents.run_internal import tool_actions, tool_execution

    newer = "_invoke_function_tool_with_metadata"
    wrap(
        tool_execution, newer if hasattr(tool_execution, newer) else "invoke_function_tool", _invoke
    )
    wrap(tool_actions.ComputerAction, "_execute_action_and_capture", _computer)
    for action, fields in _LOCAL_TOOLS.items():
        wrap(getattr(tool_actions, action), "execute", partial(_local_tool, *fields))
    for kind in ("Input", "Output", "ToolInput", "ToolOutput"):
        wrap(getattr(agents, f"{kind}Guardrail"), "run", _guardrail)


def _with(original: Any, **fields: Any) -> Any:
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **fields)
    return copy


async def _awaited(function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    return await result if inspect.isawaitable(result) else result


async def _taped(span: OpenSpan | None, function: Callable[..., Any], *args: Any) -> Any:
    call, perform = active_call.get(), partial(_awaited, function, *args)
    try:
        return await boundary.acall(span, perform, context=call and call.context)
    finally:
        with shielded("recording the run context"):
            if call and span:
                call.note_state(span)


async def _delegated(span: OpenSpan, function: Callable[..., Any], *args: Any) -> Any:
    """An agent that is used as a tool runs again in a replay."""
    try:
        with inside(span):
            result = await function(*args)
    except BaseException as error:
        span.end(error=error)
        raise
    span.end(result, status="paused" if span.memo.get("paused") else None)
    return result


def _invoke(original: Any) -> Any:
    async def invoke(*, function_tool: Any, context: Any, arguments: str) -> Any:
        span, tool = None, function_tool
        with shielded("recording a tool call"):
            attrs = FRAMEWORK | {"call_id": context.tool_call_id}
            if span := start("tool", tool.name, parsed(arguments or "{}"), attrs):
                tool = _recording(tool, span)
        try:
            result = await original(function_tool=tool, context=context, arguments=arguments)
        except BaseException as error:
            if span:
                span.end(error=error)
            raise
        if span and span.memo.pop("cancelled", False) and span.reopen():
            seconds = function_tool.timeout_seconds
            span.end(
                error={"type": "ToolTimeoutError", "message": f"no result in {seconds} seconds"}
            )
        return result

    return invoke


def _recording(tool: Any, span: OpenSpan) -> Any:
    invoker = tool.on_invoke_tool
    inner = getattr(invoker, "_invoke_tool_impl", invoker)
    run = _delegated if getattr(tool, "_is_agent_tool", False) else _taped

    @wraps(inner)
    async def recorded(context: Any, arguments: str) -> Any:
        try:
            return await run(span, inner, context, arguments)
        except BaseException as error:
            span.memo["cancelled"] = type(error).__name__ == "CancelledError"
            raise

    return _with(
        tool,
        on_invoke_tool=recorded if inner is invoker else _with(invoker, _invoke_tool_impl=recorded),
    )


def _local_span(name: str, tool_call: Any, input: Any = UNSET) -> OpenSpan | None:
    fields = tool_call if isinstance(tool_call, dict) else tool_call.model_dump(exclude_none=True)
    asked = {key: fields[key] for key in ("action", "actions", "input") if key in fields}
    attrs = FRAMEWORK | {"call_id": fields.get("call_id")}
    return start("tool", name, asked if input is UNSET else input, attrs)


def _local_tool(tool_field: str, work_field: str, original: Any) -> Any:
    async def execute(cls: Any, *, call: Any, **rest: Any) -> Any:
        tool, tool_call = getattr(call, tool_field), call.tool_call
        work = getattr(tool, work_field, None)

        def executor(*args: Any) -> Any:
            return _taped(_local_span(tool.name, tool_call), work, *args)  # type: ignore[arg-type]

        if work is not None and current() is not None:
            recorded = _Editor(work, tool.name, tool_call) if work_field == "editor" else executor
            call = _with(call, **{tool_field: _with(tool, **{work_field: recorded})})
        return await original(cls, call=call, **rest)

    return execute


class _Editor:
    def __init__(self, editor: Any, name: str, tool_call: Any) -> None:
        self._editor, self._begin = editor, partial(_local_span, name, tool_call)

    def __getattr__(self, name: str) -> Any:
        def edit(operation: Any) -> Any:
            asked = {field: getattr(operation, field) for field in ("type", "path", "diff")}
            return _taped(self._begin(asked), method, operation)

        method = getattr(self._editor, name)
        return edit if name.endswith("_file") else method


def _computer(original: Any) -> Any:
    async def act(cls: Any, computer: Any, tool_call: Any) -> Any:
        return await _taped(_local_span("computer", tool_call), original, cls, computer, tool_call)

    return act


def _guardrail(original: Any) -> Any:
    signature = inspect.signature(original)

    async def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        span = None
        with shielded("recording a guardrail"):
            given = signature.bind(self, *args, **kwargs).arguments
            checked = given.get("input", given.get("agent_output"))
            if data := given.get("data"):
                checked = getattr(data, "output", parsed(data.context.tool_arguments))
            span = current() and start("guardrail", self.get_name(), checked, FRAMEWORK)
        if span is None:
            return await original(self, *args, **kwargs)
        try:
            with inside(span):
                result = await original(self, *args, **kwargs)
        except BaseException as error:
            span.end(error=error)
            raise
        with shielded("recording a guardrail"):
            verdict = getattr(result, "output", result)
            refused = getattr(verdict, "behavior", {"type": "allow"})["type"] != "allow"
            triggered = bool(getattr(verdict, "tripwire_triggered", refused))
            span.end(verdict.output_info, attrs={"triggered": triggered})
        span.end()
        return result

    return run
