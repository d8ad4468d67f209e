"""Gemini's Interactions API, whose conversations are lists of steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply, ToolSpec
from unspool.providers import common, gemini
from unspool.providers.loose import Json, at, count, dumped, obj, objects, parsed, string, texts_at
from unspool.providers.openai_content import function_spec
from unspool.providers.wire import Frame, Path, Wire

_ROLES = {"user_input": "user", "system_input": "system", "function_result": "tool"}
_CONTENT_TYPES = ("text", "image", "audio", "video", "document")
_GROWING: tuple[Path, ...] = (("text",), ("arguments",), ("content", "text"))
_FINISH_REASONS = {"completed": "stop", "requires_action": "stop", "incomplete": "length"}
# What generateContent calls the same counts, so that both are read and priced alike.
_COUNTS = {
    "input": "prompt",
    "output": "candidates",
    "thought": "thoughts",
    "cached": "cachedContent",
    "tool_use": "toolUsePrompt",
}


def read_request(body: Any, path: str) -> Prompt:
    body = obj(body)
    system = _content(body.get("system_instruction"))
    messages = [Message("system", system)] if system else []
    for step in _steps(body.get("input")):
        role = _role(step)
        if messages and messages[-1].role == role:
            messages[-1].parts += _parts(step)
        else:
            messages.append(Message(role, _parts(step)))
    settings = common.settings_of(body, "input", "system_instruction", "generation_config")
    return Prompt(
        model=string(body.get("model") or body.get("agent")),
        messages=messages,
        tools=[_tool(tool) for tool in objects(body.get("tools"))],
        settings=obj(body.get("generation_config")) | settings,
    )


def _tool(tool: Json) -> ToolSpec:
    kind = string(tool.get("type")) or "function"
    return function_spec(tool) if kind == "function" else ToolSpec(kind, hosted=True)


def _steps(given: Any) -> list[Json]:
    if isinstance(given, str):
        return [{"type": "text", "text": given}]
    return [given] if isinstance(given, dict) else objects(given)


def _role(step: Json) -> str:
    kind = string(step.get("type")) or ""
    by_type = "user" if kind in _CONTENT_TYPES else _ROLES.get(kind, "assistant")
    return common.role_of(step.get("role"), by_type)


def _content(given: Any) -> list[Part]:
    return [_piece(piece) for piece in _steps(given)]


def _piece(piece: Json) -> Part:
    kind, media_type = piece.get("type"), piece.get("mime_type")
    if kind == "text":
        return Part("text", string(piece.get("text")) or "")
    if kind not in _CONTENT_TYPES:
        return common.other_part(piece)
    url = piece.get("uri") or common.data_url(media_type, piece.get("data"))
    return common.media_part(kind if kind in ("image", "audio") else "file", url, media_type)


def _parts(step: Json) -> list[Part]:
    kind = string(step.get("type")) or ""
    if kind == "thought":
        return [Part("reasoning", Message("", _content(step.get("summary"))).text)]
    if kind.endswith("_call"):
        name = string(step.get("name")) or kind.removesuffix("_call")
        part_type = "tool_call" if kind == "function_call" else "hosted_tool"
        return [Part(part_type, None, string(step.get("id")), name, step.get("arguments"))]
    if kind.endswith("_result"):
        content, failed = _content(step.get("result")), step.get("is_error") is True
        answers = step.get("call_id")
        return common.result_parts(answers, content, name=step.get("name"), is_error=failed)
    return _content(step.get("content")) if "content" in step else [_piece(step)]


def tool_results(body: Any) -> list[Part]:
    newest_first = reversed(_steps(obj(body).get("input")))
    tail = list(takewhile(lambda step: _role(step) != "assistant", newest_first))
    return common.only_results(part for step in reversed(tail) for part in _parts(step))


def read_response(body: Any) -> Reply:
    body = obj(body)
    # A fetched interaction repeats its input. Earlier versions of the API say `outputs`.
    steps = list(takewhile(lambda s: _role(s) == "assistant", objects(body.get("steps"))[::-1]))
    parts = [part for step in steps[::-1] + objects(body.get("outputs")) for part in _parts(step)]
    status = None if common.job_in(body) else string(body.get("status"))
    errors = (common.error_of({"error": error}) for error in objects(body.get("errors")))
    reply = Reply(
        model=string(body.get("model")),
        messages=common.turn("assistant", parts) if parts else [],
        finish_reason=_FINISH_REASONS.get(status or "", status),
        service_tier=string(body.get("service_tier")),
        error=common.error_of(body) or next(errors, None),
    )
    if reply.finish_reason == "stop" and reply.tool_calls:
        reply.finish_reason = "tool_calls"
    usage = obj(body.get("usage"))
    searches = (c for c in objects(usage.get("grounding_tool_count")) if _is_search(c))
    gemini.add_usage(reply, _metadata(usage), sum(count(c.get("count")) or 0 for c in searches))
    return reply


def _is_search(counted: Json) -> bool:
    return bool(counted.get("type") == "google_search")


def _metadata(usage: Json) -> Json:
    found: Json = {}
    for ours, theirs in _COUNTS.items():
        if (tokens := usage.get(f"total_{ours}_tokens")) is not None:
            found[f"{theirs}TokenCount"] = tokens
        if kinds := objects(usage.get(f"{ours}_tokens_by_modality")):
            found[f"{theirs.replace('cachedContent', 'cache')}TokensDetails"] = [
                {"modality": str(kind.get("modality")).upper(), "tokenCount": kind.get("tokens")}
                for kind in kinds
            ]
    return found


def read_stream(frames: Iterable[Frame]) -> Reply:
    body: Json = {}
    starts: dict[int, Json] = defaultdict(lambda: {"type": "model_output"})
    added: dict[int, list[Json]] = defaultdict(list)
    for data in (obj(frame.data) for frame in frames):
        index = count(data.get("index")) or 0
        if "step" in data:
            starts[index] = obj(data["step"])
        elif "delta" in data:
            added[index].append(obj(data["delta"]))
        body |= obj(data.get("interaction"))
        body |= {name: data[name] for name in ("status", "error") if data.get(name)}
    steps = [_grown(starts[n], added[n]) for n in sorted({*starts, *added})]
    return read_response({**body, "steps": body.get("steps") or steps})


def _grown(step: Json, pieces: list[Json]) -> Json:
    def joined(*path: str) -> str:
        return "".join(string(at(piece, path)) or "" for piece in pieces)

    if step.get("type") == "thought":
        summary = Message("", _content(step.get("summary"))).text
        return {**step, "summary": summary + joined("content", "text")}
    if step.get("type") == "function_call":
        return {**step, "arguments": parsed(joined("arguments")) or step.get("arguments")}
    if step.get("type") != "model_output":
        return {k: v for piece in (*pieces, step) for k, v in piece.items()}
    media = [piece for piece in pieces if piece.get("type") in _CONTENT_TYPES[1:]]
    content, text = objects(step.get("content")), joined("text")
    if text and content and content[-1].get("type") == "text":  # The step's start began it.
        content, text = content[:-1], (string(content[-1].get("text")) or "") + text
    grown = [{"type": "text", "text": text}] if text else []
    return {**step, "content": content + grown + media}


def deltas(data: Any) -> list[tuple[str, Path]]:
    index = count(obj(data).get("index")) or 0
    return texts_at(data, [(f"{index}.{path[0]}", ("delta", *path)) for path in _GROWING])


def is_last(frame: Frame) -> bool:
    return (obj(frame.data).get("event_type") or frame.event) in ("interaction.completed", "error")


def write_reply(reply: Reply, request: Any) -> Json:
    said = {"type": "model_output", "content": [{"type": "text", "text": reply.text}]}
    steps: list[Json] = [said] if reply.text or not reply.tool_calls else []
    for call in reply.tool_calls:
        step = {"type": "function_call", "id": call.id or common.fresh_id("call_")}
        steps.append({**step, "name": call.name, "arguments": obj(parsed(call.arguments))})
    status = "requires_action" if reply.tool_calls else "completed"
    return {
        "id": common.fresh_id(""),
        "model": reply.model or obj(request).get("model") or "",
        "status": "incomplete" if reply.finish_reason == "length" else status,
        "steps": steps,
        "usage": {
            "total_input_tokens": reply.usage.input_tokens or 0,
            "total_output_tokens": reply.usage.output_tokens or 0,
        },
    }


def write_stream(body: Any) -> list[Frame]:
    return [Frame(kind, {"event_type": kind, **data}) for kind, data in _events(obj(body))]


def _events(body: Json) -> Iterator[tuple[str, Json]]:
    yield "interaction.created", {"interaction": {"id": body.get("id"), "status": "in_progress"}}
    for index, step in enumerate(objects(body.get("steps"))):
        if step.get("type") == "function_call":
            delta: Any = {"type": "arguments_delta", "arguments": dumped(step.get("arguments"))}
            step = {**step, "arguments": {}}
        else:
            step, delta = {"type": "model_output"}, at(step, ("content", 0))
        yield "step.start", {"index": index, "step": step}
        yield "step.delta", {"index": index, "delta": delta}
        yield "step.stop", {"index": index}
    yield "interaction.completed", {"interaction": {**body, "steps": None}}


WIRE = Wire(
    name="gemini.interactions",
    provider="google",
    handles=lambda path: path.endswith("/interactions"),
    read_request=read_request,
    tool_results=tool_results,
    read_response=read_response,
    read_stream=read_stream,
    deltas=deltas,
    is_last=is_last,
    write_reply=write_reply,
    write_stream=write_stream,
    takes=lambda body, path: bool(string(body.get("model") or body.get("agent"))),
    job=lambda data: common.job_in(obj(data).get("interaction", data)),
)
