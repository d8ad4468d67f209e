"""The content of a span in the attributes and message shapes of the GenAI conventions."""

from __future__ import annotations

from typing import Any

from unspool.model.foreign import ForeignSpan
from unspool.providers.loose import Json, dumped, obj, objects

_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "seed")


def content_attributes(span: ForeignSpan) -> Json:
    if span.kind == "model":
        return _call(obj(span.input), obj(span.output))
    given, gave = (None if value is None else dumped(value) for value in (span.input, span.output))
    if span.kind == "tool":
        return {"gen_ai.tool.call.arguments": given, "gen_ai.tool.call.result": gave}
    # The conventions have no place for these; OpenInference's names are the most widely read.
    return {"input.value": given, "output.value": gave}


def _call(prompt: Json, reply: Json) -> Json:
    settings = obj(prompt.get("settings"))
    found = {f"gen_ai.request.{name}": settings.get(name) for name in _SETTINGS}
    if prompt.get("model"):
        found["gen_ai.request.model"] = prompt["model"]
    if tools := objects(prompt.get("tools")):
        found["gen_ai.tool.definitions"] = [{"type": "function", **tool} for tool in tools]
    if messages := objects(prompt.get("messages")):
        found["gen_ai.input.messages"] = list(map(_message, messages))
    if messages := objects(reply.get("messages")):
        reason = {"finish_reason": reply.get("finish_reason") or ""}
        found["gen_ai.output.messages"] = [_message(message) | reason for message in messages]
    return found


def _message(message: Json) -> Json:
    parts = [shaped for part in objects(message.get("parts")) for shaped in _parts(part)]
    return {"role": message.get("role"), "parts": [_present(part) for part in parts]}


def _parts(part: Json) -> list[Json]:
    kind, text, call = (
        part.get("type"),
        part.get("text"),
        {"id": part.get("id"), "name": part.get("name")},
    )
    failed = {"is_error": part.get("is_error") or None}
    if kind == "tool_call":
        return [{"type": kind, **call, "arguments": part.get("arguments")}]
    if kind == "tool_result":
        return [{"type": "tool_call_response", **call, "response": text or "", **failed}]
    if kind == "hosted_tool":
        asked, answered = "server_tool_call", "server_tool_call_response"
        return [
            {"type": asked, **call, asked: part.get("arguments")},
            {"type": answered, **call, answered: text, **failed},
        ]
    if kind in ("image", "audio", "file"):
        url = str(part.get("url") or "")
        inline = url.startswith("data:")
        body = (
            {"type": "blob", "content": url.partition(",")[2]}
            if inline
            else {"type": "uri", "uri": url}
        )
        return [{**body, "modality": kind, "mime_type": part.get("media_type")}]
    if kind == "other":
        return [{"type": part.get("name") or kind, **obj(part.get("arguments"))}]
    return [{"type": kind, "content": text or ""}]


def _present(fields: dict[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
