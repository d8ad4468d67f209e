"""The Agents SDK's tools and guardrails, seen inside its error handling, which hides exceptions.

The SDK is handed a copy of the tool for one call, so the program's own objects never change.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType
from typing import Any

from unspool.calls import outside
from unspool.calls.arguments import Call, Signature, given
from unspool.hooks.hook import Custom
from unspool.hooks.kinds import Scope, Watch
from unspool.hooks.seen import Seeing, Seen
from unspool.integrations.openai_agents.calls import FRAMEWORK, Traced, active_call
from unspool.model.keys import Attr
from unspool.providers.loose import parsed
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start
from unspool.values.changes import watching_owner

# For each action: the field of its call that holds the tool, and the tool's field that runs.
_LOCAL_TOOLS = {
    "LocalShellAction": ("local_shell_tool", "executor"),
    "ShellAction": ("shell_tool", "executor"),
    "CustomToolAction": ("custom_tool", "on_invoke_tool"),
    "ApplyPatchAction": ("apply_patch_tool", "editor"),
}


def _with(original: Any, **fields: Any) -> Any:
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **fields)
    return copy


async def _awaited(function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    return await result if inspect.isawaitable(result) else result


def _programs_function(invoker: Any) -> Any:
    """`function_tool` keeps it only in the closure of the function that it makes."""
    if type(invoker) is not FunctionType:
        return invoker
    cells = dict(zip(invoker.__code__.co_freevars, invoker.__closure__ or (), strict=True))
    return cells["the_func"].cell_contents if "the_func" in cells else invoker


async def _taped(span: OpenSpan | None, function: Callable[..., Any], *args: Any) -> Any:
    call, perform = active_call.get(), partial(_awaited, function, *args)
    context, watched = call and call.context, None
    with shielded("watching a tool's object"):
        watched = watching_owner(_programs_function(function))
    try:
        return await outside.acall(span, perform, context=context, watched=watched)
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
    span.end(result, status="paused" if span.part(Traced).paused else None)
    return result


def _invoke(c: Call) -> Seeing:
    tool, attrs = c.function_tool, FRAMEWORK | {Attr.CALL_ID: c.context.tool_call_id}
    if (span := start("tool", tool.name, parsed(c.arguments or "{}"), attrs)) is None:
        return
    c.function_tool = _recording(tool, span)
    end = yield None
    if end.error is not None:
        span.end(error=end.error)
    elif span.part(Traced).cancelled and span.reopen():
        message = f"no result in {tool.timeout_seconds} seconds"
        span.end(error={"type": "ToolTimeoutError", "message": message})


def _recording(tool: Any, span: OpenSpan) -> Any:
    invoker = tool.on_invoke_tool
    inner = getattr(invoker, "_invoke_tool_impl", invoker)
    run = _delegated if getattr(tool, "_is_agent_tool", False) else _taped

    @wraps(inner)
    async def recorded(context: Any, arguments: str) -> Any:
        try:
            return await run(span, inner, context, arguments)
        except BaseException as error:
            span.part(Traced).cancelled = type(error).__name__ == "CancelledError"
            raise

    return _with(
        tool,
        on_invoke_tool=recorded if inner is invoker else _with(invoker, _invoke_tool_impl=recorded),
    )


def _local_span(name: str, tool_call: Any, input: Any = UNSET) -> OpenSpan | None:
    fields = tool_call if isinstance(tool_call, dict) else tool_call.model_dump(exclude_none=True)
    asked = {key: fields[key] for key in ("action", "actions", "input") if key in fields}
    attrs = FRAMEWORK | {Attr.CALL_ID: fields.get("call_id")}
    return start("tool", name, asked if input is UNSET else input, attrs)


def _local_tool(tool_field: str, work_field: str, c: Call) -> None:
    tool, tool_call = getattr(c.call, tool_field), c.call.tool_call
    work: Any = getattr(tool, work_field)

    def executor(*args: Any) -> Any:
        return _taped(_local_span(tool.name, tool_call), work, *args)

    if work is not None and current() is not None:
        recorded = _Editor(work, tool.name, tool_call) if work_field == "editor" else executor
        c.call = _with(c.call, **{tool_field: _with(tool, **{work_field: recorded})})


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
    signature = Signature(original)

    async def act(*args: Any, **kwargs: Any) -> Any:
        span = None
        with _COMPUTER.reading():
            span = _local_span("computer", Call(signature, args, kwargs).tool_call)
        return await _taped(span, partial(original, *args, **kwargs))

    return act


def _guardrail(c: Call) -> Seeing:
    if current() is None:
        return
    checked = getattr(c, "input", given(c, "agent_output"))
    if data := given(c, "data"):
        checked = getattr(data, "output", parsed(data.context.tool_arguments))
    end = yield Seen(c.self.get_name(), checked)
    if end.error is None:
        verdict = getattr(end.result, "output", end.result)
        refused = getattr(verdict, "behavior", {"type": "allow"})["type"] != "allow"
        end.output = verdict.output_info
        end.attrs = {Attr.TRIGGERED: bool(getattr(verdict, "tripwire_triggered", refused))}


_ACTIONS = "agents.run_internal.tool_actions"
_EXECUTION = "agents.run_internal.tool_execution"
_COMPUTER = Custom(
    f"{_ACTIONS}:ComputerAction._execute_action_and_capture", _computer, required=True
)
_GUARDRAILS = ("Input", "Output", "ToolInput", "ToolOutput")

HOOKS = [
    Watch(
        f"{_EXECUTION}:_invoke_function_tool_with_metadata | {_EXECUTION}:invoke_function_tool",
        _invoke,
        required=True,
    ),
    _COMPUTER,
    *(
        Watch(f"{_ACTIONS}:{action}.execute", partial(_local_tool, *fields), required=True)
        for action, fields in _LOCAL_TOOLS.items()
    ),
    Scope([f"agents:{kind}Guardrail.run" for kind in _GUARDRAILS], "guardrail", _guardrail),
]
