"""Bedrock's InvokeModel, where each maker's model has a format of its own.

Anthropic's has its own wire. Nova's is that of Converse, many copy OpenAI's, and of the others the
prompt and the text are read. For all of them, Bedrock counts the tokens itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply, Usage
from unspool.providers import bedrock_converse, common, openai_chat, unknown
from unspool.providers.bedrock_paths import operation_in
from unspool.providers.loose import Json, array, at, count, dumped, obj, string, total
from unspool.providers.openai_embeddings import describe_vectors
from unspool.providers.wire import Frame, Path, Wire

_METRICS = "amazon-bedrock-invocationMetrics"
_PROMPTS = ("prompt", "inputText", "message", "texts")
_HOLDERS: tuple[Path, ...] = ((), ("results", 0), ("outputs", 0), ("generations", 0))
_TEXTS = ("generation", "outputText", "text", "completion")
_REASONS = ("stop_reason", "completionReason", "finish_reason")
_FINISH_REASONS = {"finish": "stop", "complete": "stop", "max_tokens": "length"}
_FINISH_REASONS |= {"content_filtered": "content_filter"}


def _speaks_converse(body: Any) -> bool:
    block = obj(at(body, ("messages", 0, "content", 0)))
    return bool(block) and "type" not in block


def read_request(body: Any, path: str) -> Prompt:
    body = obj(body)
    if _speaks_converse(body):
        return bedrock_converse.read_request(body, path)
    if "messages" in body:
        prompt = openai_chat.read_request(body, path)
    elif name := next((name for name in _PROMPTS if name in body), None):
        messages = [Message("user", [Part("text", dumped(body[name]))])]
        prompt = Prompt(messages=messages, settings=common.settings_of(body, name))
    else:
        prompt = unknown.read_request(body, path)
    prompt.model = operation_in(path).model
    return prompt


def tool_results(body: Any) -> list[Part]:
    return (bedrock_converse.WIRE if _speaks_converse(body) else openai_chat.WIRE).tool_results(
        body
    )


def read_response(body: Any) -> Reply:
    body = obj(body)
    if at(body, ("output", "message")) or bedrock_converse.error_of(body):
        return bedrock_converse.read_response(body)
    if "choices" in body:
        return openai_chat.read_response(body)
    if vectors := [body["embedding"]] if "embedding" in body else array(body.get("embeddings")):
        return Reply(messages=describe_vectors(vectors), finish_reason="stop")
    return _read_texts([body]) or unknown.read_response(body)


def _read_texts(chunks: list[Json]) -> Reply | None:
    holders = [obj(at(chunk, path)) for chunk in chunks for path in _HOLDERS]
    texts = [text for h in holders for name in _TEXTS if (text := string(h.get(name))) is not None]
    if not texts:
        return None
    reasons = [text.lower() for h in holders for name in _REASONS if (text := string(h.get(name)))]
    return Reply(
        messages=[Message("assistant", [Part("text", "".join(texts))])],
        finish_reason=_FINISH_REASONS.get(reasons[-1], reasons[-1]) if reasons else None,
    )


def read_stream(frames: Iterable[Frame]) -> Reply:
    chunks = [obj(frame.data) for frame in frames]
    if chunks and "messageStart" in chunks[0]:
        events = (Frame(*event) for chunk in chunks for event in chunk.items())
        reply = bedrock_converse.read_stream(events)
    elif chunks and "choices" in chunks[0]:
        reply = openai_chat.read_stream(Frame(None, chunk) for chunk in chunks)
    else:
        reply = _read_texts(chunks) or unknown.read_response(chunks)
    last = chunks[-1] if chunks else {}
    reply.error = reply.error or common.error_of(last)
    if not reply.usage.known:
        metrics = obj(last.get(_METRICS))
        kinds = ("input", "output", "cacheReadInput", "cacheWriteInput")
        reply.usage = _usage(*(count(metrics.get(f"{kind}TokenCount")) for kind in kinds))
    return reply


def usage_in(headers: Mapping[str, Any]) -> Usage:
    kinds = ("input", "output", "cache-read-input", "cache-write-input")
    stated = (str(headers.get(f"x-amzn-bedrock-{kind}-token-count")) for kind in kinds)
    return _usage(*(int(text[:15]) if text.isdecimal() else None for text in stated))


def _usage(given: int | None, output: int | None, read: int | None, written: int | None) -> Usage:
    output = 0 if output is None and given is not None else output  # As for an embedding.
    return Usage(total(given, read, written), output, read, written)


WIRE = Wire(
    name="bedrock.invoke",
    provider="aws",
    handles=lambda path: operation_in(path).name.startswith("invoke"),
    read_request=read_request,
    tool_results=tool_results,
    read_response=read_response,
    read_stream=read_stream,
    deltas=unknown.deltas,
    is_last=lambda frame: _METRICS in obj(frame.data) or frame.event == "exception",
    takes=lambda body, path: True,
    usage_in=usage_in,
)
