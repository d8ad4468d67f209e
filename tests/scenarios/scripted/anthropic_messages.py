"""Anthropic Messages."""

from __future__ import annotations

import json
from typing import Any

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces, text_of


def read_messages(body: Json) -> Conversation:
    system = body.get("system")
    talk = Conversation(
        {tool["name"]: tool.get("input_schema") or {} for tool in body.get("tools") or []},
        system=text_of(system),
        cacheable=isinstance(system, list) and any("cache_control" in part for part in system),
    )
    for message in body["messages"]:
        content = message["content"]
        talk.say(message["role"], text_of(content))
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_use":
                talk.call(block["id"], block["name"], json.dumps(block["input"]))
            elif block["type"] == "tool_result":
                talk.answer(block["tool_use_id"], block.get("content"))
    return talk


def write_messages(reply: Reply) -> Json:
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in reply.calls
    ]
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": uses or [{"type": "text", "text": reply.text}],
        "stop_reason": "tool_use" if uses else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "output_tokens": reply.output_tokens,
        },
    }


def stream_messages(response: Json, _request: Json) -> Events:
    def event(kind: str, **data: Any) -> tuple[str, Json]:
        return kind, {"type": kind, **data}

    usage = response["usage"]
    blank = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield event("message_start", message={**response, **blank})
    yield event("ping")
    for index, block in enumerate(response["content"]):
        if block["type"] == "text":
            opening = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        else:
            opening, parts = {**block, "input": {}}, pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in parts]
        yield event("content_block_start", index=index, content_block=opening)
        for delta in deltas:
            yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": response["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=stop, usage=usage)
    yield event("message_stop")
