"""OpenAI's older Completions API, which continues a text. Local servers still speak it."""

from __future__ import annotations

from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply
from unspool.providers import common, openai_chat, unknown
from unspool.providers.loose import Json, dumped, obj, objects, string
from unspool.providers.wire import Frame, Wire


def read_request(body: Any, path: str) -> Prompt:
    body = obj(body)
    given = body.get("prompt")
    texts = given if isinstance(given, list) and all(map(string, given)) else [given]
    return Prompt(
        model=string(body.get("model")),
        messages=[Message("user", [Part("text", dumped(text))]) for text in texts],
        settings=common.settings_of(body, "prompt"),
    )


def _as_chat(body: Any, holder: str) -> Json:
    choices = objects(obj(body).get("choices"))
    return {**obj(body), "choices": [{holder: {"content": c.get("text")}, **c} for c in choices]}


def write_reply(reply: Reply, request: Any) -> Json:
    choice = {"index": 0, "text": reply.text, "finish_reason": "stop"}
    body = openai_chat.write_reply(reply, request)
    return {**body, "object": "text_completion", "choices": [choice]}


WIRE = Wire(
    name="openai.completions",
    provider="openai",
    handles=lambda path: path.endswith("/completions"),
    read_request=read_request,
    read_response=lambda body: openai_chat.read_response(_as_chat(body, "message")),
    read_stream=lambda frames: openai_chat.read_stream(
        Frame(None, _as_chat(frame.data, "delta")) for frame in frames
    ),
    deltas=unknown.deltas,
    is_last=openai_chat.is_last,
    write_reply=write_reply,
    write_stream=lambda body: [Frame(None, body), Frame(None, "[DONE]")],
    takes=lambda body, path: "prompt" in body,
)
