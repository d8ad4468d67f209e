"""Amazon Bedrock's Converse."""

from __future__ import annotations

import json

from scripted.script import Conversation, Events, Json, Reply, pieces, text_of


def read_converse(body: Json) -> Conversation:
    specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", [])]
    system = body.get("system") or []
    talk = Conversation(
        {spec["name"]: spec["inputSchema"]["json"] for spec in specs},
        system=text_of(system),
        cacheable=any("cachePoint" in block for block in system),
    )
    for message in body["messages"]:
        talk.say(message["role"], text_of(message["content"]))
        for block in message["content"]:
            if use := block.get("toolUse"):
                talk.call(use["toolUseId"], use["name"], json.dumps(use["input"]))
            elif result := block.get("toolResult"):
                talk.answer(result["toolUseId"], result["content"])
    return talk


def write_converse(reply: Reply) -> Json:
    uses = [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": json.loads(call.arguments)}}
        for call in reply.calls
    ]
    return {
        "output": {"message": {"role": "assistant", "content": uses or [{"text": reply.text}]}},
        "stopReason": "tool_use" if uses else "end_turn",
        "usage": {
            "inputTokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
            "cacheReadInputTokens": reply.cached_tokens,
            "cacheWriteInputTokens": reply.cache_write_tokens,
            "outputTokens": reply.output_tokens,
            "totalTokens": reply.input_tokens + reply.output_tokens,
        },
        "metrics": {"latencyMs": 1},
    }


def stream_converse(response: Json, _request: Json) -> Events:
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(response["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield "contentBlockStart", {**place, "start": start}
            deltas = [{"toolUse": {"input": piece}} for piece in pieces(json.dumps(use["input"]))]
        else:
            deltas = [{"text": piece} for piece in pieces(block["text"])]
        for delta in deltas:
            yield "contentBlockDelta", {**place, "delta": delta}
        yield "contentBlockStop", place
    yield "messageStop", {"stopReason": response["stopReason"]}
    yield "metadata", {"usage": response["usage"], "metrics": response["metrics"]}
