"""Vercel's AI Gateway, which speaks the AI SDK's own format. Headers name the model."""

from __future__ import annotations

import json

from scripted.script import Conversation, Events, Json, Reply, pieces


def read_vercel(body: Json) -> Conversation:
    tools = {tool["name"]: tool["inputSchema"] for tool in body.get("tools") or []}
    talk = Conversation(tools, cacheable=False)
    for message in body["prompt"]:
        content = message["content"]
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "text":
                talk.say(message["role"], part["text"])
            elif part["type"] == "tool-call":
                talk.call(part["toolCallId"], part["toolName"], json.dumps(part["input"]))
            elif part["type"] == "tool-result":
                talk.answer(part["toolCallId"], str(part["output"]["value"]))
    return talk


def write_vercel(reply: Reply) -> Json:
    calls = [
        {"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "input": call.arguments}
        for call in reply.calls
    ]
    return {
        "content": calls or [{"type": "text", "text": reply.text}],
        "finishReason": {"unified": "tool-calls" if calls else "stop"},
        "usage": {
            "inputTokens": {"total": reply.input_tokens},
            "outputTokens": {"total": reply.output_tokens},
        },
    }


def stream_vercel(response: Json, _request: Json) -> Events:
    for part in response["content"]:
        if part["type"] != "text":
            yield None, part
            continue
        yield None, {"type": "text-start", "id": "0"}
        for piece in pieces(part["text"]):
            yield None, {"type": "text-delta", "id": "0", "delta": piece}
        yield None, {"type": "text-end", "id": "0"}
    yield None, {"type": "finish", **{name: response[name] for name in ("finishReason", "usage")}}
