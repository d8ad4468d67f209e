"""Pydantic AI's messages in unspool's shapes, for models that make no HTTP request."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from unspool.adapter.messages import Message, Part, Prompt, Reply, ToolSpec, Usage

SETTINGS = ("temperature", "top_p", "max_tokens", "stop_sequences", "seed", "tool_choice")
ROLES = {"system-prompt": "system", "tool-return": "tool"}


def read_prompt(
    model: str, messages: Sequence[Any], settings: Mapping[str, Any] | None, parameters: Any
) -> Prompt:
    prompt = Prompt(model=model)
    if instructions := getattr(messages[-1], "instructions", None) if messages else None:
        prompt.messages.append(Message("system", [Part("text", text=instructions)]))
    for message in messages:
        if message.kind == "response":
            prompt.messages.append(_answer(message))
        else:
            prompt.messages.extend(_request_part(part) for part in message.parts)
    for tool in (*parameters.function_tools, *parameters.output_tools):
        prompt.tools.append(ToolSpec(tool.name, tool.description, tool.parameters_json_schema))
    prompt.settings = {name: value for name, value in (settings or {}).items() if name in SETTINGS}
    return prompt


def read_reply(response: Any, *, complete: bool = True) -> Reply:
    reply = Reply(model=response.model_name, messages=[_answer(response)])
    usage = response.usage
    if usage.input_tokens or usage.output_tokens:
        reply.usage = Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cache_read_tokens or None,
            cache_write_tokens=usage.cache_write_tokens or None,
        )
    if complete:
        reply.finish_reason = "tool_calls" if reply.tool_calls else response.finish_reason or "stop"
    return reply


def is_retry(part: Any) -> bool:
    """Whether a part of a request tells the model to try again."""
    retried = getattr(part, "outcome", None) == "retried"
    return retried or part.part_kind in ("retry-prompt", "retry-feedback")


def retry_reason(part: Any) -> str:
    """Validation errors as `field: problem`, else the text that the model is given."""
    content = part.content
    if isinstance(content, list) and all(isinstance(e, dict) and "msg" in e for e in content):
        places = (".".join(map(str, error.get("loc", ()))) for error in content)
        return "; ".join(
            f"{place}: {error['msg']}" if place else error["msg"]
            for place, error in zip(places, content, strict=True)
        )
    return str(content)


def arguments_of(call: Any) -> Any:
    try:
        return call.args_as_dict()
    except (ValueError, AssertionError):
        return call.args


def _answer(response: Any) -> Message:
    parts = []
    for part in response.parts:
        kind = part.part_kind
        if kind in ("text", "thinking"):
            parts.append(Part("text" if kind == "text" else "reasoning", text=part.content))
        elif kind in ("tool-call", "builtin-tool-call"):
            type_ = "tool_call" if kind == "tool-call" else "hosted_tool"
            call_id, name = part.tool_call_id, part.tool_name
            parts.append(Part(type_, id=call_id, name=name, arguments=arguments_of(part)))
        else:
            parts.append(_content(part.content) if kind == "file" else Part("other", name=kind))
    return Message("assistant", parts)


def _request_part(part: Any) -> Message:
    if name := getattr(part, "tool_name", None):
        retry = is_retry(part)
        text = retry_reason(part) if retry else part.model_response_str()
        failed = retry or getattr(part, "outcome", None) == "failed"
        result = Part("tool_result", id=part.tool_call_id, name=name, text=text, is_error=failed)
        return Message("tool", [result])
    if is_retry(part):
        return Message("user", [Part("text", text=retry_reason(part))])
    if part.part_kind not in ("user-prompt", "system-prompt"):
        return Message("user", [Part("other", name=part.part_kind)])
    items = [part.content] if isinstance(part.content, str) else part.content
    return Message(ROLES.get(part.part_kind, "user"), [_content(item) for item in items])


def _content(item: Any) -> Part:
    text = item if isinstance(item, str) else getattr(item, "content", None)
    if isinstance(text, str):
        return Part("text", text=text)
    if getattr(item, "kind", None) == "binary":
        kind = item.media_type.partition("/")[0]
        kind = kind if kind in ("image", "audio") else "file"
        return Part(kind, url=item.data_uri, media_type=item.media_type)
    if url := getattr(item, "url", None):
        return Part({"image-url": "image", "audio-url": "audio"}.get(item.kind, "file"), url=url)
    return Part("other", name=type(item).__name__)
