"""OpenAI's endpoints that hold no conversation. Each gives its answer and its tokens."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import NamedTuple

from scripted.script import Json, tokens

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


class Answer(NamedTuple):
    content: Json | bytes
    input_tokens: int = 0
    output_tokens: int = 0


def speech(raw: bytes) -> Answer:
    return Answer(b"RIFF\xff\xfe" + json.loads(raw)["input"].encode() * 100)


def transcription(raw: bytes) -> Answer:
    details = {"audio_tokens": 50, "text_tokens": 0}
    usage = {"type": "tokens", "input_tokens": 50, "input_token_details": details}
    usage |= {"output_tokens": 4, "total_tokens": 54}
    return Answer({"text": "Where is my order?", "usage": usage}, 50, 4)


def image(raw: bytes) -> Answer:
    usage = {"input_tokens": 14, "input_tokens_details": {"text_tokens": 14, "image_tokens": 0}}
    usage |= {"output_tokens": 272, "total_tokens": 286}
    data = [{"b64_json": base64.b64encode(PICTURE).decode()}]
    return Answer({"created": 1, "data": data, "usage": usage}, 14, 272)


def embedding(raw: bytes) -> Answer:
    body = json.loads(raw)
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    used = tokens(*map(str, texts))
    data = [
        {"object": "embedding", "index": index, "embedding": [len(str(text)) / 100, 0.5]}
        for index, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": used, "total_tokens": used}
    return Answer({"object": "list", "model": body["model"], "data": data, "usage": usage}, used)


MEDIA: dict[str, Callable[[bytes], Answer]] = {
    "/v1/audio/speech": speech,
    "/v1/audio/transcriptions": transcription,
    "/v1/images/generations": image,
    "/v1/images/edits": image,
    "/v1/embeddings": embedding,
}
