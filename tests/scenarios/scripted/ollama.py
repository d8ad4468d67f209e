"""Ollama's chat. A call has no id, and is answered in order."""

from __future__ import annotations

import json

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces


def read_ollama(body: Json) -> Conversation:
    functions = [tool["function"] for tool in body.get("tools") or []]
    talk = Conversation({f["name"]: f.get("parameters") or {} for f in functions}, cacheable=False)
    for message in body["messages"]:
        if message["role"] == "tool":
            waiting = [call.id for call in talk.calls if not call.result]
            talk.answer(waiting[0] if waiting else "", message.get("content"))
            continue
        talk.say(message["role"], message.get("content") or "")
        for function in (call["function"] for call in message.get("tool_calls") or []):
            talk.call(new_id("call_"), function["name"], json.dumps(function["arguments"]))
    return talk


def write_ollama(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"function": {"name": call.name, "arguments": json.loads(call.arguments)}}
            for call in reply.calls
        ]
    return {
        "model": reply.model,
        "created_at": "2026-01-05T10:00:00.000001Z",
        "message": message,
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": reply.input_tokens,
        "eval_count": reply.output_tokens,
    }


def stream_ollama(response: Json, _request: Json) -> Events:
    said, blank = response["message"], {"role": "assistant", "content": ""}
    messages = [{**blank, "content": piece} for piece in pieces(said["content"])] or [said]
    head = {"model": response["model"], "created_at": response["created_at"], "done": False}
    for message in messages:
        yield None, {**head, "message": message}
    yield None, {**response, "message": blank}
