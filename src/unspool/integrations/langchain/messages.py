"""LangChain's messages and documents in unspool's shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

from langchain_core.messages import BaseMessage

from unspool.adapter.messages import (
    LONG_LIST,
    Message,
    Part,
    Prompt,
    Reply,
    ToolSpec,
    Usage,
    apart,
    shared_start,
)
from unspool.adapter.spans import ignored

ROLES = {"human": "user", "ai": "assistant", "function": "tool", "developer": "system"}
SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "stop", "seed", "tool_choice")
SCORE_KEYS = ("score", "relevance_score", "similarity", "similarity_score", "_score", "distance")
SOURCE_KEYS = ("source", "url", "file_path", "path")
_REMEMBERED = 4
# The fields of recent long lists of messages, and what they said.
_SAID_FIELDS = ("type", "id", "role", "name", "content", "tool_calls")
_recent: dict[int, tuple[list[Any], list[Any]]] = {}


def read_prompt(model: str, messages: Sequence[Any], params: Mapping[str, Any]) -> Prompt:
    return Prompt(
        model=model,
        messages=[_message(message) for message in messages],
        tools=[_tool(tool) for tool in params.get("tools") or ()],
        settings={name: params[name] for name in SETTINGS if params.get(name) is not None},
    )


def read_reply(model: str, result: Any, *, complete: bool = True) -> Reply:
    """`result` is an `LLMResult` of one prompt."""
    generations = [generation for group in result.generations for generation in group]
    reply = Reply(model=model)
    for generation in generations if complete else generations[:1]:
        message = getattr(generation, "message", None)
        if message is None:
            reply.messages.append(Message("assistant", [Part("text", text=generation.text)]))
            continue
        reply.messages.append(_message(message))
        reply.model = message.response_metadata.get("model_name") or reply.model
        reply.finish_reason = message.response_metadata.get("finish_reason")
        if usage := getattr(message, "usage_metadata", None):
            reply.usage = _usage(usage)
    if not reply.usage.known and (counts := (result.llm_output or {}).get("token_usage")):
        reply.usage = Usage(counts.get("prompt_tokens"), counts.get("completion_tokens"))
    if complete and not reply.finish_reason:
        reply.finish_reason = "tool_calls" if reply.tool_calls else "stop"
    return reply


def ranked_documents(documents: Sequence[Any], scores: Mapping[int, float]) -> list[dict[str, Any]]:
    """The items of a `context` note. `scores` is by `id(document)`."""
    items = []
    for rank, document in enumerate(documents, 1):
        metadata = getattr(document, "metadata", None) or {}
        item = {
            "rank": rank,
            "id": getattr(document, "id", None) or metadata.get("id"),
            "name": metadata.get("title") or metadata.get("name"),
            "content": getattr(document, "page_content", document),
            "score": _score(metadata, scores.get(id(document))),
            "source": next((str(metadata[key]) for key in SOURCE_KEYS if metadata.get(key)), None),
        }
        items.append({key: value for key, value in item.items() if value is not None})
    return items


def _score(metadata: Mapping[str, Any], from_store: float | None) -> float | None:
    for value in (*(metadata.get(key) for key in SCORE_KEYS), from_store):
        if value is not None and hasattr(value, "__float__"):
            return float(value)
    return None


def _usage(usage: Mapping[str, Any]) -> Usage:
    inputs = usage.get("input_token_details") or {}
    return Usage(
        input_tokens=usage.get("input_tokens"),
        output_tokens=usage.get("output_tokens"),
        cached_tokens=inputs.get("cache_read"),
        cache_write_tokens=inputs.get("cache_creation"),
        reasoning_tokens=(usage.get("output_token_details") or {}).get("reasoning"),
    )


def _tool(tool: Any) -> ToolSpec:
    if not isinstance(tool, dict):
        return ToolSpec(str(getattr(tool, "name", None) or getattr(tool, "__name__", "tool")))
    function = tool.get("function") or tool
    return ToolSpec(
        name=str(function.get("name") or function.get("type")),
        description=function.get("description"),
        parameters=function.get("parameters") or function.get("input_schema"),
    )


def _message(message: Any) -> Message:
    if isinstance(message, str):
        return Message("user", [Part("text", text=message)])
    role, content = _role(message), message.content
    blocks = content if isinstance(content, list) else [content] if content else []
    parts = [part for block in blocks if (part := _part(block))]
    if role == "tool":
        result = Part(
            "tool_result",
            id=getattr(message, "tool_call_id", None),
            name=message.name,
            text=apart(part.text for part in parts),
            is_error=getattr(message, "status", None) == "error",
        )
        return Message(role, [result])
    for call in getattr(message, "tool_calls", None) or ():
        parts.append(Part("tool_call", id=call["id"], name=call["name"], arguments=call["args"]))
    return Message(role, parts)


def _part(block: Any) -> Part | None:
    if not isinstance(block, dict):
        return Part("text", text=str(block))
    kind = str(block.get("type"))
    if kind in ("tool_use", "tool_call", "tool_call_chunk", "function_call"):
        return None  # Repeated in `tool_calls`.
    if kind == "text":
        return Part("text", text=block.get("text"))
    if kind in ("reasoning", "thinking"):
        return Part("reasoning", text=block.get(kind))
    if kind == "image_url":
        image = block.get("image_url")
        return Part("image", url=image.get("url") if isinstance(image, dict) else image)
    if kind in ("image", "audio", "file") and (block.get("url") or block.get("base64")):
        url = block.get("url") or f"data:{block.get('mime_type')};base64,{block['base64']}"
        return Part(kind, url=url, media_type=block.get("mime_type"))
    return Part("other", name=kind, arguments=block)


def readable(value: Any, depth: int = 4) -> Any:
    """A state or a result with its messages cut down to what was said.

    Their ids and provider metadata would bury a state diff, and are on the model span anyway.
    """
    kind = type(value)
    if kind is str or not depth:
        return value
    if kind is list and len(value) >= LONG_LIST and depth > 1 and (said := _all_said(value)):
        return said
    if kind is list:
        return [readable(item, depth - 1) for item in value]
    if kind is dict and len(value) >= LONG_LIST and set(map(type, value.values())) == {str}:
        return value
    if kind is dict:
        return {key: readable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, BaseMessage):
        return _said(value)
    if kind.__name__ == "Command" and kind.__module__ == "langgraph.types":
        fields = {"goto": value.goto, "update": value.update, "resume": value.resume}
        given = {name: item for name, item in fields.items() if item is not None}
        return readable({name: item for name, item in given.items() if name != "goto" or item})
    if kind.__name__ == "Send" and kind.__module__ == "langgraph.types":
        return {"node": value.node, "arg": readable(value.arg, depth - 1)}
    return value


def _all_said(items: list[Any]) -> list[Any] | None:
    """Of a long list of texts or messages. Only those that are new or changed are looked into."""
    kinds = set(map(type, items))
    if kinds == {str}:
        return items
    if not all(issubclass(kind, BaseMessage) for kind in kinds):
        return None
    # Lists of the very same objects compare at once, where the messages themselves would not.
    fields: list[Any] = list(map(vars, items))
    key = id(items[1])
    columns = [list(map(dict.get, fields, repeat(name))) for name in _SAID_FIELDS]
    earlier_columns, earlier_said = _recent.pop(key, ([], []))
    count = 0
    with ignored(Exception):  # A changed field may be an array, which does not compare.
        count = min(map(shared_start, earlier_columns, columns), default=0)
    said = [*earlier_said[:count], *map(_said, items[count:])]
    _recent[key] = columns, said
    for oldest in list(_recent)[:-_REMEMBERED]:
        _recent.pop(oldest, None)
    return said


def _said(message: Any) -> dict[str, Any]:
    fields = vars(message)
    said = {"role": _role(message), "content": fields["content"]}
    if message.type == "remove":
        said["id"] = fields["id"]
    if fields.get("name"):
        said["name"] = fields["name"]
    if calls := fields.get("tool_calls"):
        said["tool_calls"] = [{"name": call["name"], "args": call["args"]} for call in calls]
    return said


def _role(message: Any) -> str:
    kind = vars(message).get("role") or message.type.lower().removesuffix("messagechunk")
    return ROLES.get(kind, kind)
