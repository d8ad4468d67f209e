"""Ollama's own API: chat, generate and embed. It streams JSON lines unless it is told not to."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply, Usage
from unspool.providers import common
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
)
from unspool.providers.openai_content import function_spec
from unspool.providers.openai_embeddings import describe_vectors
from unspool.providers.wire import Frame, Path, Wire

_TEXTS: tuple[Path, ...] = (("message", "content"), ("response",))
_THOUGHTS: tuple[Path, ...] = (("message", "thinking"), ("thinking",))


def read_request(body: Any, path: str) -> Prompt:
    body = obj(body)
    messages = objects(body.get("messages"))
    given = body.get("prompt") or body.get("input")
    if body.get("system"):
        messages = [{"role": "system", "content": body["system"]}, *messages]
    for text in given if isinstance(given, list) else [given] if given else []:
        messages = [*messages, {"content": dumped(text), "images": body.get("images")}]
    content_keys = ("messages", "prompt", "input", "system", "images", "options")
    return Prompt(
        model=string(body.get("model")),
        messages=[_message(message) for message in messages],
        tools=[function_spec(obj(tool.get("function"))) for tool in objects(body.get("tools"))],
        settings=obj(body.get("options")) | common.settings_of(body, *content_keys),
    )


def _message(message: Json) -> Message:
    role = common.role_of(message.get("role"))
    kinds = {"reasoning": message.get("thinking"), "text": message.get("content")}
    parts = [Part(kind, text) for kind, text in kinds.items() if string(text)]
    if role == "tool":
        name = message.get("tool_name") or message.get("name")
        return Message(role, common.result_parts(message.get("tool_call_id"), parts, name=name))
    images = (common.data_url("image/png", image) for image in array(message.get("images")))
    parts += [common.media_part("image", url) for url in images]
    for call in objects(message.get("tool_calls")):
        name, arguments = at(call, ("function", "name")), at(call, ("function", "arguments"))
        parts.append(Part("tool_call", None, string(call.get("id")), string(name), arguments))
    return Message(role, parts)


def tool_results(body: Any) -> list[Part]:
    """A result need not say which call it answers, so the turn before it tells, by order."""
    messages = objects(obj(body).get("messages"))
    tail = list(takewhile(lambda message: message.get("role") != "assistant", reversed(messages)))
    results = common.only_results(p for message in reversed(tail) for p in _message(message).parts)
    asker = _message(messages[-len(tail) - 1]) if len(tail) < len(messages) else Message("")
    calls = [part for part in asker.parts if part.type == "tool_call"]
    for result in results:
        fitting = (c for c in calls if result.id in (None, c.id) and result.name in (None, c.name))
        if call := next(fitting, None):
            calls.remove(call)
            result.id, result.name = call.id, call.name
    return results


def read_response(body: Any) -> Reply:
    """A stream that is not labelled as one is kept as text."""
    return _read_chunks(map(parsed, body.split("\n")) if isinstance(body, str) else [body])


def _read_chunks(given: Iterable[Any]) -> Reply:
    chunks = objects(list(given))
    last = chunks[-1] if chunks else {}

    def joined(paths: tuple[Path, ...]) -> str:
        return "".join(string(at(chunk, path)) or "" for chunk in chunks for path in paths)

    calls = [call for chunk in chunks for call in array(at(chunk, ("message", "tool_calls")))]
    said = {"content": joined(_TEXTS), "thinking": joined(_THOUGHTS), "tool_calls": calls}
    message = _message({"role": "assistant", **said})
    reply = Reply(
        model=string(chunks[0].get("model")) if chunks else None,
        messages=[message] if message.parts else [],
        usage=Usage(count(last.get("prompt_eval_count")), count(last.get("eval_count"))),
        error=common.error_of(last),
    )
    if last.get("done"):
        reason = string(last.get("done_reason")) or "stop"
        reply.finish_reason = "tool_calls" if calls and reason == "stop" else reason
    elif vectors := [last["embedding"]] if "embedding" in last else array(last.get("embeddings")):
        reply.messages, reply.finish_reason = describe_vectors(vectors), "stop"
        reply.usage.output_tokens = 0 if reply.usage.known else None
    return reply


def deltas(data: Any) -> list[tuple[str, Path]]:
    paths = (*_TEXTS, *_THOUGHTS, ("created_at",))
    # The time is no text, but taking it out lets one frame look like the next.
    return texts_at(data, [(str(path[-1]), path) for path in paths])


def write_reply(reply: Reply, request: Any) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": parsed(call.arguments)}}
            for call in reply.tool_calls
        ]
    return {
        "model": reply.model or obj(request).get("model") or "",
        **({"response": reply.text} if "prompt" in obj(request) else {"message": message}),
        "done": True,
        "done_reason": "length" if reply.finish_reason == "length" else "stop",
        "prompt_eval_count": reply.usage.input_tokens or 0,
        "eval_count": reply.usage.output_tokens or 0,
    }


def _takes(body: Any, path: str) -> bool:
    """Many apps have an /api/chat too, and some serve OpenAI's embeddings below /api."""
    is_openais = path.endswith("/embeddings") and "input" in body
    return isinstance(body.get("model"), str) and not is_openais


def _stream_type(body: Any, path: str) -> str | None:
    streams = body.get("stream") is not False and "embed" not in path.rpartition("/")[2]
    return "application/x-ndjson" if streams else None


WIRE = Wire(
    name="ollama",
    provider="ollama",
    handles=lambda path: path.endswith(
        ("/api/chat", "/api/generate", "/api/embed", "/api/embeddings")
    ),
    read_request=read_request,
    tool_results=tool_results,
    read_response=read_response,
    read_stream=lambda frames: _read_chunks(frame.data for frame in frames),
    deltas=deltas,
    is_last=lambda frame: bool(obj(frame.data).get("done") or obj(frame.data).get("error")),
    write_reply=write_reply,
    write_stream=lambda body: [Frame(None, body)],
    stream_type=_stream_type,
    takes=_takes,
)
