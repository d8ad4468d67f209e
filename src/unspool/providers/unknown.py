"""A model call in a format that we do not read. It is taped like any other, with unknown tokens."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.model.messages import Message, Part, Prompt, Reply
from unspool.providers import common
from unspool.providers.loose import obj, string
from unspool.providers.wire import Path, Wire

_PROMPTS = (
    *("messages", "prompt", "input", "inputs", "message", "query", "texts", "contents"),
    "document",
)
# These take a model and a prompt too, and run no model that is billed by the call.
_NO_CALLS = (
    *("moderations", "count_tokens", "count-tokens", ":countTokens", "input_tokens", "tokenize"),
    *("cachedContents", "batches", "assistants", "threads", "runs", "evals", "/api/create"),
)
_GROWING = {"text", "delta", "content", "thinking", "arguments", "transcript", "response"}
_GROWING |= {"completion", "generation", "outputText", "tool_plan", "input", "token"}
_MAX_DEPTH = 8


def is_call(path: str, body: Any, *, model_host: bool) -> bool:
    """Whether a POST that no wire handles has the looks of a model call."""
    body = obj(body)
    if not string(body.get("model")) or path.rstrip("/").endswith(_NO_CALLS):
        return False
    if model_host:
        return any(body.get(name) for name in _PROMPTS)
    return isinstance(body.get("messages"), list)


def read_request(body: Any, path: str) -> Prompt:
    messages = [Message("user", [Part("other", name="request", arguments=body)])]
    return Prompt(model=string(obj(body).get("model")), messages=messages)


def read_response(body: Any) -> Reply:
    parts = [Part("other", name="response", arguments=body)]
    messages = [Message("assistant", parts)] if body else []
    return Reply(string(obj(body).get("model")), messages, error=common.error_of(body))


def deltas(data: Any) -> list[tuple[str, Path]]:
    """Every text under a name that streams are known to grow, so that it is masked whole."""
    return [(".".join(map(str, path)), path) for path in _texts(data, ())]


def _texts(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, str) and path and path[-1] in _GROWING:
        yield path
    elif isinstance(value, dict | list) and len(path) < _MAX_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, (*path, key))


WIRE = Wire(
    name="unknown",
    provider="",
    handles=lambda path: False,
    read_request=read_request,
    read_response=read_response,
    read_stream=lambda frames: read_response([frame.data for frame in frames]),
    deltas=deltas,
    is_last=lambda frame: bool(frame.data == "[DONE]"),
)
