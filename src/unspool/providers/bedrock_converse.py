"""Amazon Bedrock's Converse and ConverseStream."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply, ToolSpec, Usage
from unspool.providers import common
from unspool.providers.bedrock_paths import operation_in
from unspool.providers.loose import (
    Json,
    array,
    at,
    count,
    dumped,
    obj,
    objects,
    parsed,
    string,
    texts_at,
    total,
)
from unspool.providers.wire import Frame, Path, Wire

_MEDIA = {"image": "image", "audio": "audio", "video": "video", "document": "application"}
_GROWING: tuple[Path, ...] = (("text",), ("toolUse", "input"), ("reasoningContent", "text"))
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}


def read_request(body: Any, path: str) -> Prompt:
    body = obj(body)
    system = _parts(body.get("system"))
    messages = [Message("system", system)] if system else []
    for message in objects(body.get("messages")):
        messages += common.turn(common.role_of(message.get("role")), _parts(message.get("content")))
    settings = common.settings_of(body, "messages", "system", "toolConfig", "inferenceConfig")
    return Prompt(
        model=operation_in(path).model,
        messages=messages,
        tools=list(filter(None, map(_tool, objects(at(body, ("toolConfig", "tools")))))),
        settings=obj(body.get("inferenceConfig")) | settings,
    )


def _tool(tool: Json) -> ToolSpec | None:
    if not (spec := obj(tool.get("toolSpec") or tool.get("systemTool"))):
        return None
    name, schema = string(spec.get("name")) or "", at(spec, ("inputSchema", "json"))
    return ToolSpec(name, string(spec.get("description")), schema, hosted="systemTool" in tool)


def _parts(content: Any) -> list[Part]:
    return common.join_cited(objects(content), _block_parts)


def _block_parts(block: Json) -> list[Part]:
    if result := obj(block.get("toolResult")):
        inner = [_part(piece) for piece in objects(result.get("content"))]
        failed = result.get("status") == "error"
        return common.result_parts(result.get("toolUseId"), inner, is_error=failed)
    return [_part(block)] if block and "cachePoint" not in block else []


def _part(block: Json) -> Part:
    kind, value = next(iter(block.items()), (None, None))
    if kind in ("text", "json"):
        return Part("text", dumped(value))
    fields = obj(value)
    if kind == "reasoningContent":
        return Part("reasoning", string(at(fields, ("reasoningText", "text"))) or "")
    if kind == "toolUse":
        call_id, name = string(fields.get("toolUseId")), string(fields.get("name"))
        return Part("tool_call", id=call_id, name=name, arguments=fields.get("input"))
    if kind == "citationsContent":
        pieces = (string(piece.get("text")) or "" for piece in objects(fields.get("content")))
        return Part("text", "".join(pieces))
    if kind in _MEDIA:
        media_type = f"{_MEDIA[kind]}/{string(fields.get('format')) or 'octet-stream'}"
        url = at(fields, ("source", "s3Location", "uri"))
        url = url or common.data_url(media_type, at(fields, ("source", "bytes")))
        shown_as = kind if kind in ("image", "audio") else "file"
        return common.media_part(shown_as, url, media_type, fields.get("name"))
    return Part("other", name=kind, arguments=value)


def tool_results(body: Any) -> list[Part]:
    newest_first = map(obj, reversed(array(obj(body).get("messages"))))
    tail = list(takewhile(lambda message: message.get("role") != "assistant", newest_first))
    return common.only_results(p for m in reversed(tail) for p in _parts(m.get("content")))


def read_response(body: Any) -> Reply:
    body = obj(body)
    parts, reason = _parts(at(body, ("output", "message", "content"))), body.get("stopReason")
    return Reply(
        messages=common.turn("assistant", parts) if parts else [],
        finish_reason=_FINISH_REASONS.get(string(reason) or "", string(reason)),
        usage=_usage(obj(body.get("usage"))),
        service_tier=string(at(body, ("serviceTier", "type"))),
        error=error_of(body),
    )


def error_of(body: Any) -> str | None:
    """AWS states an error as an object with nothing but a message."""
    fields = obj(body)
    message = fields.get("message") or fields.get("Message") if len(fields) <= 2 else None
    return common.error_of(body) or string(message)


def _usage(usage: Json) -> Usage:
    """The cache is counted beside the input, and under two names."""
    read, written = (
        count(usage.get(f"{kind}InputTokens", usage.get(f"{kind}InputTokenCount")))
        for kind in ("cacheRead", "cacheWrite")
    )
    for_an_hour = (d for d in objects(usage.get("cacheDetails")) if d.get("ttl") == "1h")
    return Usage(
        input_tokens=total(count(usage.get("inputTokens")), read, written),
        output_tokens=count(usage.get("outputTokens")),
        cached_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=total(*(count(d.get("inputTokens")) for d in for_an_hour)),
    )


def read_stream(frames: Iterable[Frame]) -> Reply:
    body: Json = {}
    starts: dict[int, Json] = defaultdict(dict)
    growing: dict[int, dict[str | int, list[str]]] = defaultdict(dict)
    for frame in frames:
        data = obj(frame.data)
        index = count(data.get("contentBlockIndex")) or 0
        if frame.event == "contentBlockStart":
            starts[index] = obj(data.get("start"))
        elif frame.event == "contentBlockDelta":
            for path in _GROWING:
                if (piece := string(at(data.get("delta"), path))) is not None:
                    growing[index].setdefault(path[0], []).append(piece)
            if citation := at(data, ("delta", "citation")):
                starts[index] = {"citations": [citation]}
        else:
            body |= data
    content = [_grown(starts[n], growing[n]) for n in sorted({*starts, *growing})]
    return read_response({**body, "output": {"message": {"content": content}}})


def _grown(start: Json, pieces: dict[str | int, list[str]]) -> Json:
    texts = {kind: "".join(texts) for kind, texts in pieces.items()}
    if "toolUse" in start:
        return {"toolUse": {**obj(start["toolUse"]), "input": parsed(texts.get("toolUse") or "{}")}}
    if "reasoningContent" in texts:
        return {"reasoningContent": {"reasoningText": {"text": texts["reasoningContent"]}}}
    return {"text": texts["text"], **start} if "text" in texts else start


def deltas(data: Any) -> list[tuple[str, Path]]:
    index = count(obj(data).get("contentBlockIndex")) or 0
    return texts_at(data, [(f"{index}.{path[0]}", ("delta", *path)) for path in _GROWING])


def write_reply(reply: Reply, request: Any) -> Json:
    content: list[Json] = [{"text": reply.text}] if reply.text or not reply.tool_calls else []
    for call in reply.tool_calls:
        use = {"toolUseId": call.id or common.fresh_id("tooluse_"), "name": call.name}
        content.append({"toolUse": {**use, "input": obj(parsed(call.arguments))}})
    reason = "tool_use" if reply.tool_calls else "end_turn"
    inputs, outputs = reply.usage.input_tokens or 0, reply.usage.output_tokens or 0
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "max_tokens" if reply.finish_reason == "length" else reason,
        "usage": {"inputTokens": inputs, "outputTokens": outputs, "totalTokens": inputs + outputs},
        "metrics": {"latencyMs": 0},
    }


def write_stream(body: Any) -> list[Frame]:
    frames = [Frame("messageStart", {"role": "assistant"})]
    for index, block in enumerate(objects(at(body, ("output", "message", "content")))):
        place = {"contentBlockIndex": index}
        if use := dict(obj(block.get("toolUse"))):
            block = {"toolUse": {"input": dumped(use.pop("input", {}))}}
            frames.append(Frame("contentBlockStart", {**place, "start": {"toolUse": use}}))
        frames.append(Frame("contentBlockDelta", {**place, "delta": block}))
        frames.append(Frame("contentBlockStop", place))
    figures = {name: obj(body).get(name) for name in ("usage", "metrics")}
    stop = Frame("messageStop", {"stopReason": obj(body).get("stopReason")})
    return [*frames, stop, Frame("metadata", figures)]


WIRE = Wire(
    name="bedrock.converse",
    provider="aws",
    handles=lambda path: operation_in(path).name.startswith("converse"),
    read_request=read_request,
    tool_results=tool_results,
    read_response=read_response,
    read_stream=read_stream,
    deltas=deltas,
    is_last=lambda frame: frame.event in ("metadata", "exception"),
    write_reply=write_reply,
    write_stream=write_stream,
    takes=lambda body, path: True,
)
