"""Content parts, tools and usage, which OpenAI's APIs spell nearly alike."""

from __future__ import annotations

from typing import Any

from unspool.model.messages import Part, ToolSpec, Usage
from unspool.providers.common import data_url, media_part, other_part
from unspool.providers.loose import Json, count, obj, objects, string

_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")


def content_parts(content: Any) -> list[Part]:
    if content is None or content == "":
        return []
    return [_part(item) for item in (content if isinstance(content, list) else [content])]


def _part(item: Any) -> Part:
    if isinstance(item, str):
        return Part("text", item)
    fields = obj(item)
    kind = fields.get("type")
    if kind in _TEXT_TYPES:
        return Part("text", string(fields.get("text")) or "")
    if kind == "refusal":
        return Part("refusal", string(fields.get("refusal")) or "")
    if kind == "thinking":
        thought = fields.get("thinking")
        pieces = (string(piece.get("text")) or "" for piece in objects(thought))
        return Part("reasoning", string(thought) or "".join(pieces))
    if kind in ("image_url", "input_image", "computer_screenshot"):
        image = fields.get("image_url")
        return media_part("image", obj(image).get("url", image), name=fields.get("file_id"))
    if kind == "input_audio":
        audio = obj(fields.get("input_audio"))
        media_type = f"audio/{string(audio.get('format')) or 'wav'}"
        return media_part("audio", data_url(media_type, audio.get("data")), media_type)
    if kind in ("file", "input_file"):
        file = obj(fields.get("file")) or fields
        url = file.get("file_url") or data_url(None, file.get("file_data"))
        return media_part("file", url, name=file.get("filename") or file.get("file_id"))
    return other_part(item)


def function_spec(function: Json) -> ToolSpec:
    return ToolSpec(
        string(function.get("name")) or "",
        string(function.get("description")),
        function.get("parameters"),
    )


def read_usage(usage: Any, input_word: str, output_word: str) -> Usage:
    """Chat Completions says `prompt` and `completion` where Responses says `input` and `output`."""
    usage = obj(usage)
    inputs = obj(usage.get(f"{input_word}_tokens_details"))
    outputs = obj(usage.get(f"{output_word}_tokens_details"))
    return Usage(
        input_tokens=count(usage.get(f"{input_word}_tokens")),
        output_tokens=count(usage.get(f"{output_word}_tokens")),
        cached_tokens=count(inputs.get("cached_tokens", usage.get("prompt_cache_hit_tokens"))),
        cache_write_tokens=count(
            inputs.get("cache_write_tokens", usage.get("cache_creation_input_tokens"))
        ),
        reasoning_tokens=count(outputs.get("reasoning_tokens")),
    )


def write_usage(usage: Usage, input_word: str, output_word: str) -> Json:
    inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
    return {
        f"{input_word}_tokens": inputs,
        f"{input_word}_tokens_details": {
            "cached_tokens": usage.cached_tokens or 0,
            "cache_write_tokens": usage.cache_write_tokens or 0,
        },
        f"{output_word}_tokens": outputs,
        f"{output_word}_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
        "total_tokens": inputs + outputs,
    }
