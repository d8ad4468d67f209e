"""OpenAI Responses."""

from __future__ import annotations

import time
from collections.abc import Iterator

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces, text_of


def read_responses(body: Json) -> Conversation:
    tools = {t["name"]: t.get("parameters") or {} for t in body.get("tools") or [] if "name" in t}
    talk = Conversation(tools, system=body.get("instructions") or "")
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            talk.call(item["call_id"], item["name"], item["arguments"])
        elif item.get("type") == "function_call_output":
            talk.answer(item["call_id"], item["output"])
        elif "role" in item:
            talk.say(item["role"], text_of(item["content"]))
    return talk


def write_responses(reply: Reply) -> Json:
    output: list[Json] = [
        {
            "type": "function_call",
            "id": new_id("fc_"),
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
        }
        for call in reply.calls
    ]
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        message = {"type": "message", "id": new_id("msg_"), "role": "assistant"}
        output.append({**message, "status": "completed", "content": [part]})
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": reply.model,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def stream_responses(response: Json, _request: Json) -> Events:
    def events() -> Iterator[tuple[str, Json]]:
        opening = {**response, "status": "in_progress", "output": [], "usage": None}
        yield "created", {"response": opening}
        for index, item in enumerate(response["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {"content": []} if item["type"] == "message" else {"arguments": ""}
            started = {**item, **blank, "status": "in_progress"}
            yield "output_item.added", {"output_index": index, "item": started}
            if item["type"] == "message":
                at, part = {**at, "content_index": 0}, item["content"][0]
                yield "content_part.added", {**at, "part": {**part, "text": ""}}
                for piece in pieces(part["text"]):
                    yield "output_text.delta", {**at, "delta": piece, "logprobs": []}
                yield "output_text.done", {**at, "text": part["text"], "logprobs": []}
                yield "content_part.done", {**at, "part": part}
            else:
                for piece in pieces(item["arguments"]):
                    yield "function_call_arguments.delta", {**at, "delta": piece}
                done = {"name": item["name"], "arguments": item["arguments"]}
                yield "function_call_arguments.done", {**at, **done}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": response}

    for number, (kind, data) in enumerate(events()):
        yield f"response.{kind}", {"type": f"response.{kind}", "sequence_number": number, **data}
