"""The items of the Responses API (messages, reasoning, calls, their outputs) as messages."""

from __future__ import annotations

from typing import Any

from unspool.model.messages import Message, Part
from unspool.providers import common
from unspool.providers.loose import Json, dumped, objects, parsed, string
from unspool.providers.openai_content import content_parts

# Tools that the model knows by type, and that the program runs.
LOCAL_TOOLS = ("computer", "computer_use_preview", "local_shell", "shell", "apply_patch")
_BOOKKEEPING = ("type", "id", "call_id", "status", "name", "error")
_RESULT_FIELDS = ("output", "outputs", "results", "result")


def role_of_item(item: Json) -> str:
    kind = string(item.get("type")) or "message"
    if kind == "message":
        return common.role_of(item.get("role"))
    if kind.endswith("_output"):
        return "tool"
    return "user" if kind in ("mcp_approval_response", "item_reference") else "assistant"


def read_items(items: list[Json]) -> list[Message]:
    """Neighbouring items of the assistant are one turn."""
    messages: list[Message] = []
    for item in items:
        role = role_of_item(item)
        if role == "assistant" and messages and messages[-1].role == role:
            messages[-1].parts += item_parts(item)
        else:
            messages.append(Message(role, item_parts(item)))
    return messages


def item_parts(item: Json) -> list[Part]:
    kind = string(item.get("type")) or "message"
    call_id, name = string(item.get("call_id")) or string(item.get("id")), string(item.get("name"))
    if kind == "message":
        return content_parts(item.get("content"))
    if kind == "reasoning":
        pieces = objects(item.get("summary")) + objects(item.get("content"))
        return [Part("reasoning", "\n\n".join(string(piece.get("text")) or "" for piece in pieces))]
    if kind == "function_call":
        return [Part("tool_call", id=call_id, name=name, arguments=parsed(item.get("arguments")))]
    if kind == "custom_tool_call":
        return [Part("tool_call", id=call_id, name=name, arguments=item.get("input"))]
    if kind.endswith("_output"):
        content = content_parts(item.get("output", item.get("tools")))
        return common.result_parts(call_id, content, is_error=item.get("status") == "failed")
    if not kind.endswith("_call"):
        return [common.other_part(item)]
    tool = kind.removesuffix("_call")
    if tool in LOCAL_TOOLS or item.get("execution") == "client":
        return [Part("tool_call", id=call_id, name=tool, arguments=_arguments(item))]
    return _hosted(item, call_id, name or tool)


def _arguments(item: Json) -> Any:
    if "arguments" in item:
        return parsed(item["arguments"])
    skipped = (*_BOOKKEEPING, *_RESULT_FIELDS)
    return item.get("action") or {k: v for k, v in item.items() if k not in skipped and v}


def _hosted(item: Json, call_id: str | None, name: str) -> list[Part]:
    error = item.get("error")
    result = error or next((item[key] for key in _RESULT_FIELDS if item.get(key)), None)
    failed = bool(error) or item.get("status") == "failed"
    call = Part("hosted_tool", id=call_id, name=name, arguments=_arguments(item), is_error=failed)
    if name == "image_generation" and isinstance(result, str) and not failed:
        media_type = f"image/{string(item.get('output_format')) or 'png'}"
        return [call, common.media_part("image", common.data_url(media_type, result))]
    call.text = None if result is None else dumped(result)
    return [call]
