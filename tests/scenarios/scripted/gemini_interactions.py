"""Gemini's interactions, without a stored history: each request brings all its steps."""

from __future__ import annotations

import json

from scripted.script import Conversation, Events, Json, Reply, new_id, pieces, text_of


def read_interaction(body: Json) -> Conversation:
    talk = Conversation(
        {tool["name"]: tool.get("parameters") or {} for tool in body.get("tools") or []},
        system=body.get("system_instruction") or "",
    )
    given = body["input"]
    for step in [{"type": "user_input", "content": given}] if isinstance(given, str) else given:
        if step["type"] == "function_call":
            talk.call(step["id"], step["name"], json.dumps(step["arguments"]))
        elif step["type"] == "function_result":
            talk.answer(step["call_id"], step["result"])
        else:
            talk.say("user" if step["type"] == "user_input" else "model", text_of(step["content"]))
    return talk


def write_interaction(reply: Reply) -> Json:
    calls = [
        {"type": "function_call", "id": c.id, "name": c.name, "arguments": json.loads(c.arguments)}
        for c in reply.calls
    ]
    said = {"type": "model_output", "content": [{"type": "text", "text": reply.text}]}
    return {
        "id": new_id("v1_"),
        "model": reply.model,
        "status": "requires_action" if calls else "completed",
        "steps": calls or [said],
        "usage": {
            "total_input_tokens": reply.input_tokens,
            "total_cached_tokens": reply.cached_tokens,
            "total_output_tokens": reply.output_tokens,
        },
    }


def stream_interaction(response: Json, _request: Json) -> Events:
    def event(kind: str, **data: object) -> tuple[str, Json]:
        return kind, {"event_type": kind, **data}

    yield event("interaction.created", interaction={"id": response["id"], "status": "in_progress"})
    for index, step in enumerate(response["steps"]):
        if step["type"] == "function_call":
            opening, parts = {**step, "arguments": {}}, pieces(json.dumps(step["arguments"]))
            deltas = [{"type": "arguments_delta", "arguments": piece} for piece in parts]
        else:
            opening = {"type": "model_output"}
            deltas = [{"type": "text", "text": piece} for piece in pieces(text_of(step["content"]))]
        yield event("step.start", index=index, step=opening)
        for delta in deltas:
            yield event("step.delta", index=index, delta=delta)
        yield event("step.stop", index=index)
    ending = {name: value for name, value in response.items() if name != "steps"}
    yield event("interaction.completed", interaction=ending)
