"""Gemini's generateContent. As with the real API, a call has no id and is answered by name."""

from __future__ import annotations

import json

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces, text_of


def field(item: Json, camel: str) -> Json:
    """The API takes both spellings of a field, and clients differ."""
    snake = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in camel)
    return item.get(camel) or item.get(snake) or {}


def schema_of(function: Json) -> Json:
    schema = function.get("parameters") or field(function, "parametersJsonSchema")
    properties = schema.get("properties", {}).items()
    return {"properties": {name: {"type": str(p.get("type")).lower()} for name, p in properties}}


def read_gemini(body: Json) -> Conversation:
    functions = [f for tool in body.get("tools") or [] for f in field(tool, "functionDeclarations")]
    talk = Conversation(
        {function["name"]: schema_of(function) for function in functions},
        system=text_of(field(body, "systemInstruction").get("parts")),
    )
    for content in body["contents"]:
        talk.say(content.get("role", "user"), text_of(content["parts"]))
        for part in content["parts"]:
            if call := field(part, "functionCall"):
                talk.call(new_id("call_"), call["name"], json.dumps(call.get("args", {})))
            elif answer := field(part, "functionResponse"):
                waiting = [c.id for c in talk.calls if c.name == answer["name"] and not c.result]
                values = list(answer["response"].values())
                result = values[0] if len(values) == 1 else answer["response"]
                text = result if isinstance(result, str) else json.dumps(result)
                talk.answer(waiting[0] if waiting else "", text)
    return talk


def write_gemini(reply: Reply) -> Json:
    calls = [
        {"functionCall": {"name": call.name, "args": json.loads(call.arguments)}}
        for call in reply.calls
    ]
    content = {"role": "model", "parts": calls or [{"text": reply.text}]}
    return {
        "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": reply.input_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        },
        "modelVersion": reply.model,
        "responseId": new_id(""),
    }


def stream_gemini(response: Json, _request: Json) -> Events:
    candidate = response["candidates"][0]
    parts = candidate["content"]["parts"]
    groups = [[{"text": text}] for text in pieces(parts[0].get("text", ""))] or [parts]
    so_far = {"promptTokenCount": response["usageMetadata"]["promptTokenCount"]}
    for group in groups[:-1]:
        partial = {"content": {"role": "model", "parts": group}, "index": 0}
        yield None, {**response, "candidates": [partial], "usageMetadata": so_far}
    last = {**candidate, "content": {"role": "model", "parts": groups[-1]}}
    yield None, {**response, "candidates": [last]}
