"""OpenAI Chat Completions."""

from __future__ import annotations

import time

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces, text_of


def read_chat(body: Json) -> Conversation:
    functions = [tool["function"] for tool in body.get("tools") or []]
    talk = Conversation({f["name"]: f.get("parameters") or {} for f in functions})
    for message in body["messages"]:
        if message["role"] == "tool":
            talk.answer(message["tool_call_id"], message["content"])
            continue
        talk.say(message["role"], text_of(message.get("content")))
        for call in message.get("tool_calls") or []:
            talk.call(call["id"], call["function"]["name"], call["function"]["arguments"])
    return talk


def write_chat(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in reply.calls
        ]
    finish = "tool_calls" if reply.calls else "stop"
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def stream_chat(response: Json, request: Json) -> Events:
    base = {**response, "object": "chat.completion.chunk", "usage": None}
    choice = response["choices"][0]

    def chunk(delta: Json, finish: str | None = None) -> tuple[None, Json]:
        return None, {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    for piece in pieces(choice["message"]["content"] or ""):
        yield chunk({"content": piece})
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        opening = {**call, "index": index, "function": {**call["function"], "arguments": ""}}
        yield chunk({"tool_calls": [opening]})
        for piece in pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if (request.get("stream_options") or {}).get("include_usage"):
        yield None, {**base, "choices": [], "usage": response["usage"]}
    yield None, "[DONE]"
