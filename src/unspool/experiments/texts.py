"""Find the texts in a request to Chat Completions, Responses, Anthropic's Messages or Gemini.

Only these are ever changed. Messages, calls and results stay in place, so the request stays valid.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from unspool.providers.common import CONVERSATION, INSTRUCTIONS, role_of
from unspool.providers.loose import Json, dumped, obj, string
from unspool.providers.wire import Path

Role = Literal["description", "system", "user", "assistant", "arguments", "result"]

_DESCRIBED = ("tools", "functions", "response_format", "text", "output_config", "generationConfig")
_EXAMPLES = ("default", "const", "enum", "examples")
_HOLDERS = (
    *("reasoning_content", "title", "context", "source", "content", "parts", "text"),
    *("output", "stdout", "stderr"),
)
_CALLS = ("function", "custom", "function_call", "functionCall")
_ARGUMENTS = ("arguments", "input", "args")
_SPEAKERS: dict[str, Role] = {"system": "system", "assistant": "assistant", "tool": "result"}
_PLACES: dict[Role, str] = {
    "description": "the description of {}",
    "system": "the instructions",
    "user": "a message of the user",
    "assistant": "an earlier reply",
    "arguments": "the arguments of {}",
    "result": "the result of {}",
}


class Text(NamedTuple):
    """`is_object` where the API takes the JSON itself, and not a text that holds it."""

    path: Path
    value: str
    role: Role
    tool: str | None = None
    call_id: str | None = None
    is_object: bool = False

    @property
    def where(self) -> str:
        unnamed = "the reply's format" if self.role == "description" else "a tool"
        return _PLACES[self.role].format(self.tool or unnamed)


def texts_in(body: Json) -> list[Text]:
    """In the order in which a model reads them."""
    found = [text for key in _DESCRIBED for text in _descriptions(body.get(key), (key,), None)]
    reader = _Reader()
    for key in (*INSTRUCTIONS, *CONVERSATION):
        speaker = Text((key,), "", "system" if key in INSTRUCTIONS else "user")
        found += reader.read(body.get(key), speaker)
    return found


def with_texts(body: Json, changes: Mapping[Text, str]) -> Json:
    """A copy, which shares with `body` all that is as it was."""
    changed = dict(body)
    copies: set[Path] = set()
    for text, value in changes.items():
        holder: Any = changed
        for depth, key in enumerate(text.path[:-1], 1):
            if text.path[:depth] not in copies:
                holder[key] = holder[key].copy()
                copies.add(text.path[:depth])
            holder = holder[key]
        holder[text.path[-1]] = json.loads(value) if text.is_object else value
    return changed


def _descriptions(value: Any, path: Path, tool: str | None) -> Iterator[Text]:
    if isinstance(value, list):
        for place, item in enumerate(value):
            yield from _descriptions(item, (*path, place), tool)
    tool = string(obj(value).get("name")) or tool
    for key, item in obj(value).items():
        if key == "description" and isinstance(item, str):
            yield Text((*path, key), item, "description", tool)
        elif key not in _EXAMPLES or path[-1] == "properties":
            yield from _descriptions(item, (*path, key), tool)


class _Reader:
    def __init__(self) -> None:
        self._tools: dict[str | None, str | None] = {}  # By the ids of their calls.

    def read(self, value: Any, here: Text) -> Iterator[Text]:
        if isinstance(value, str):
            yield here._replace(value=value)
        elif isinstance(value, list):
            for place, item in enumerate(value):
                yield from self.read(item, _inside(here, place))
        elif isinstance(value, dict):
            yield from self._item(value, here)

    def _item(self, item: Json, here: Text) -> Iterator[Text]:
        """A message, or any part of one."""
        kind = string(item.get("type")) or ""
        if "role" in item and here.path[0] not in INSTRUCTIONS:
            here = here._replace(role=_SPEAKERS.get(role_of(item["role"]), "user"))
        if kind in ("tool_use", "function_call", "custom_tool_call"):
            yield from self._call(item, here, item.get("call_id") or item.get("id"))
            return
        answered = item.get("tool_use_id") or item.get("tool_call_id") or item.get("call_id")
        if kind == "tool_result" or kind.endswith("_output") or role_of(item.get("role")) == "tool":
            tool = string(item.get("name")) or self._tools.get(string(answered))
            here = here._replace(role="result", tool=tool, call_id=string(answered))
        for key in _HOLDERS:
            yield from self.read(item.get(key), _inside(here, key))
        if here.path[-1] == "source" and kind == "text":  # Of a document.
            yield from self.read(item.get("data"), _inside(here, "data"))
        yield from self.read(item.get("tool_calls"), _inside(here, "tool_calls"))
        for key in _CALLS:
            if call := obj(item.get(key)):
                yield from self._call(call, _inside(here, key), item.get("id") or call.get("id"))
        for key in ("functionResponse", "function_response"):
            if response := obj((answer := obj(item.get(key))).get("response")):
                named = string(answer.get("name")), string(answer.get("id"))
                yield Text((*here.path, key, "response"), dumped(response), "result", *named, True)

    def _call(self, call: Json, here: Text, call_id: Any) -> Iterator[Text]:
        tool = self._tools[string(call_id)] = string(call.get("name"))
        for key in _ARGUMENTS:
            if given := call.get(key):
                path, is_object = (*here.path, key), not isinstance(given, str)
                yield Text(path, dumped(given), "arguments", tool, string(call_id), is_object)


def _inside(text: Text, *keys: str | int) -> Text:
    return text._replace(path=(*text.path, *keys))
