"""The Agents SDK's tools and guardrails, seen inside its error handling, which hides exceptions.

The SDK is handed a copy of the tool for one call, so the program's own objects never change.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType
from typing import Any

from unspool.adapter import Attr, Call, Scope, Seeing, Seen, Tool, Watch, current, given
from unspool.adapter.messages import parsed
from unspool.adapter.spans import OpenSpan
from unspool.integrations.openai_agents.calls import NAME, Traced, active_call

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


@Tool([], lambda c: c.see(), framework=NAME).around
async def _as_tool(see: Callable[[], Any], function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    return await result if inspect.isawaitable(result) else result


def _seen(name: str, input: Any, call_id: str | None, function: Any = None) -> Seen:
    context = call.context if (call := active_call.get()) else None
    return Seen(name, input, call_id=call_id, context=context, function=function)


def _programs_function(invoker: Any) -> Any:
    """`function_tool` keeps it only in the closure of the function that it makes."""
    if type(invoker) is not FunctionType:
        return invoker
    cells = dict(zip(invoker.__code__.co_freevars, invoker.__closure__ or (), strict=True))
    return cells["the_func"].cell_contents if "the_func" in cells else invoker


def _invoke(c: Call) -> Seeing | None:
    if current() is None:
        return None
    tool, cancelled = c.function_tool, list[OpenSpan]()
    invoker = tool.on_invoke_tool
    inner = getattr(invoker, "_invoke_tool_impl", invoker)
    # `see` must not hold `c`, which holds it: only the garbage collector would free the call.
    arguments, call_id = c.arguments, c.context.tool_call_id

    def see() -> Seeing:
        input = parsed(arguments or "{}")
        if getattr(tool, "_is_agent_tool", False):
            end = yield Seen(tool.name, input, call_id=call_id, reenter=True)
            end.status = "paused" if end.span and end.span.part(Traced).paused else None
        else:
            end = yield _seen(tool.name, input, call_id, _programs_function(inner))
        if end.span and type(end.error).__name__ == "CancelledError":
            cancelled.append(end.span)

    hooked = wraps(inner)(partial(_as_tool, see, inner))
    invoker = hooked if inner is invoker else _with(invoker, _invoke_tool_impl=hooked)
    c.function_tool = _with(tool, on_invoke_tool=invoker)
    return None if tool.timeout_seconds is None else _timing(tool.timeout_seconds, cancelled)


def _timing(seconds: float, cancelled: list[OpenSpan]) -> Seeing:
    """The SDK cancels a tool that takes too long, and then tells the model so."""
    if (yield None).error is None and cancelled and cancelled[0].reopen():
        cancelled[0].end(
            error={"type": "ToolTimeoutError", "message": f"no result in {seconds} seconds"}
        )


def _local(name: str, tool_call: Any, function: Any = None, input: Any = None) -> Seen:
    fields = tool_call if isinstance(tool_call, dict) else tool_call.model_dump(exclude_none=True)
    asked = {key: fields[key] for key in ("action", "actions", "input") if key in fields}
    return _seen(name, input or asked, fields.get("call_id"), function)


def _local_tool(tool_field: str, work_field: str, c: Call) -> None:
    tool = getattr(c.call, tool_field)
    if (work := getattr(tool, work_field)) is not None and current() is not None:
        see = partial(_local, tool.name, c.call.tool_call)
        is_editor = work_field == "editor"
        hooked = _Editor(work, see) if is_editor else partial(_as_tool, partial(see, work), work)
        c.call = _with(c.call, **{tool_field: _with(tool, **{work_field: hooked})})


class _Editor:
    def __init__(self, editor: Any, see: Callable[..., Seen]) -> None:
        self._editor, self._see = editor, see

    def __getattr__(self, name: str) -> Any:
        def edit(operation: Any) -> Any:
            asked = {field: getattr(operation, field) for field in ("type", "path", "diff")}
            return _as_tool(partial(self._see, method, asked), method, operation)

        method = getattr(self._editor, name)
        return edit if name.endswith("_file") else method


def _guardrail(c: Call) -> Seeing:
    if current() is None:
        return
    checked = getattr(c, "input", given(c, "agent_output"))
    if data := given(c, "data"):
        checked = getattr(data, "output", parsed(data.context.tool_arguments))
    context = call.context if (call := active_call.get()) else None
    end = yield Seen(c.self.get_name(), checked, state=context)
    if end.error is None:
        verdict = getattr(end.result, "output", end.result)
        refused = getattr(verdict, "behavior", {"type": "allow"})["type"] != "allow"
        end.output = verdict.output_info
        end.attrs = {Attr.TRIGGERED: bool(getattr(verdict, "tripwire_triggered", refused))}


_ACTIONS = "agents.run_internal.tool_actions"
_EXECUTION = "agents.run_internal.tool_execution"
_GUARDRAILS = ("Input", "Output", "ToolInput", "ToolOutput")

HOOKS = [
    Watch(
        f"{_EXECUTION}:_invoke_function_tool_with_metadata | {_EXECUTION}:invoke_function_tool",
        _invoke,
        required=True,
    ),
    Tool(
        f"{_ACTIONS}:ComputerAction._execute_action_and_capture",
        lambda c: _local("computer", c.tool_call),
    ),
    *(
        Watch(f"{_ACTIONS}:{action}.execute", partial(_local_tool, *fields), required=True)
        for action, fields in _LOCAL_TOOLS.items()
    ),
    Scope([f"agents:{kind}Guardrail.run" for kind in _GUARDRAILS], "guardrail", _guardrail),
]
