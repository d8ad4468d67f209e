"""Cohere's chat, version 2. Its messages are those of OpenAI; its stream and its counts are not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from unspool.model.messages import Charge, Reply, Usage
from unspool.providers import openai_chat, unknown
from unspool.providers.loose import Json, at, count, obj, string
from unspool.providers.wire import Frame, Wire

_FINISH_REASONS = {
    "COMPLETE": "stop",
    "STOP_SEQUENCE": "stop",
    "MAX_TOKENS": "length",
    "TOOL_CALL": "tool_calls",
}


def _as_choice(holder: str, message: Json, ending: Json) -> Json:
    reason = string(ending.get("finish_reason")) or ""
    choice = {holder: {**message, "reasoning": message.get("tool_plan")}}
    return {"choices": [{**choice, "finish_reason": _FINISH_REASONS.get(reason, reason)}]}


def _counted(reply: Reply, ending: Json) -> Reply:
    """Cohere bills fewer tokens than it counts."""
    stated = obj(ending.get("usage"))
    used, billed = (
        Usage(count(at(stated, (kind, "input_tokens"))), count(at(stated, (kind, "output_tokens"))))
        for kind in ("tokens", "billed_units")
    )
    used.cached_tokens = count(stated.get("cached_tokens"))
    reply.usage = used if used.known else billed
    reply.charges = [Charge(billed)] if billed.known else []
    reply.error = string(ending.get("error")) or string(ending.get("message"))
    return reply


def read_response(body: Any) -> Reply:
    body = obj(body)
    as_chat = _as_choice("message", obj(body.get("message")), body)
    return _counted(openai_chat.read_response(as_chat), body)


def read_stream(frames: Iterable[Frame]) -> Reply:
    chunks, delta = [], {}
    for data in (obj(frame.data) for frame in frames if isinstance(frame.data, dict)):
        delta = obj(data.get("delta"))
        message = dict(obj(delta.get("message")))
        if content := obj(message.get("content")):
            message["content"] = content.get("text")
            message["tool_plan"] = content.get("thinking")
        if call := obj(message.get("tool_calls")):
            message["tool_calls"] = [{**call, "index": data.get("index")}]
        chunks.append(Frame(None, _as_choice("delta", message, delta)))
    return _counted(openai_chat.read_stream(chunks), delta)


WIRE = Wire(
    name="cohere.chat",
    provider="cohere",
    handles=lambda path: path.endswith("/v2/chat"),
    read_request=openai_chat.read_request,
    tool_results=openai_chat.tool_results,
    read_response=read_response,
    read_stream=read_stream,
    deltas=unknown.deltas,
    is_last=lambda frame: obj(frame.data).get("type") == "message-end",
    takes=lambda body, path: "model" in body and "messages" in body,
)
