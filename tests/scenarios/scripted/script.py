"""The script of the model server, independent of any wire format."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Events = Iterator[tuple[str | None, Json | str]]

CITIES = ("Paris", "Tokyo", "Lima", "Oslo")
SNAPSHOTS = {
    "gpt-4o-mini": "gpt-4o-mini-2024-07-18",
    "gpt-4.1-mini": "gpt-4.1-mini-2025-04-14",
    "claude-haiku-4-5": "claude-haiku-4-5-20251001",
}
CACHE_MIN_TOKENS = 1024
HANDOFF, SUBAGENT, OUTPUT_TOOL = "transfer_to_", "ask_", "final_result"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def tokens(*texts: str) -> int:
    return sum((len(text) + 3) // 4 for text in texts)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def pieces(text: str) -> list[str]:
    return [text[start : start + 8] for start in range(0, len(text), 8)]


@dataclass
class Call:
    id: str
    name: str
    arguments: str
    result: str = ""


@dataclass
class Conversation:
    """A request. `prompt` is the last user message and `calls` are the tool calls after it."""

    tools: dict[str, Json]
    system: str = ""
    prompt: str = ""
    calls: list[Call] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    cacheable: bool = True

    def say(self, role: str, text: str) -> None:
        if role in ("system", "developer"):
            self.system += text
        elif text:
            self.history.append(text)
            if role == "user":
                self.prompt, self.calls = text, []

    def call(self, call_id: str, name: str, arguments: str) -> None:
        self.calls.append(Call(call_id, name, arguments))
        self.history.append(name)

    def answer(self, call_id: str, content: Any) -> None:
        self.history.append(text_of(content))
        for call in self.calls:
            if call.id == call_id:
                call.result = text_of(content)


@dataclass
class Reply:
    """`input_tokens` includes `cached_tokens` and `cache_write_tokens`."""

    model: str
    text: str
    calls: list[Call]
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int


def arguments_for(schema: Json, prompt: str) -> list[Json]:
    """Fill parameters from the prompt; a `city` parameter gives one call per city named."""
    number = (re.findall(r"\d+", prompt) or ["1"])[0]
    values: Json = {"integer": int(number), "number": int(number), "boolean": True}
    quoted = (re.findall(r'"([^"]*)"', prompt) or [prompt])[0]
    arguments = {
        name: values.get(str(spec.get("type")), quoted)
        for name, spec in schema.get("properties", {}).items()
    }
    if "city" not in arguments:
        return [arguments]
    cities = re.findall("|".join(CITIES), prompt) or CITIES[:1]
    return [{**arguments, "city": city} for city in cities]


def decide(talk: Conversation) -> str | list[tuple[str, Json]]:
    """Return the final text, or the tool calls to make next.

    A handoff is taken when the prompt names its target. Otherwise each tool is used once, in the
    order offered, and again while its result says "pending". The output tool comes last and
    gets its integers wrong the first time. The final text quotes every tool result.
    """
    used = [call.name for call in talk.calls]
    if talk.calls and "pending" in talk.calls[-1].result:
        return [(used[-1], json.loads(talk.calls[-1].arguments))]
    for name in talk.tools:
        target = name.removeprefix(HANDOFF).split("_")[0]
        if name.startswith(HANDOFF) and name not in used and target in talk.prompt.lower():
            return [(name, arguments_for(talk.tools[name], talk.prompt)[0])]
    for name, schema in talk.tools.items():
        if not name.startswith((HANDOFF, OUTPUT_TOOL)) and name not in used:
            return [(name, arguments) for arguments in arguments_for(schema, talk.prompt)]
    results = "; ".join(
        call.result for call in talk.calls if not call.name.startswith((HANDOFF, OUTPUT_TOOL))
    )
    if OUTPUT_TOOL in talk.tools:
        output = arguments_for(talk.tools[OUTPUT_TOOL], results or talk.prompt)[0]
        if OUTPUT_TOOL not in used:
            output = {key: "some" if type(value) is int else value for key, value in output.items()}
        return [(OUTPUT_TOOL, output)]
    return f"Answer: {results}" if results else f"Reply to: {talk.prompt}"


def reply_to(talk: Conversation, model: str, call_prefix: str, script: Any = decide) -> Reply:
    decision = script(talk)
    text, wanted = (decision, []) if isinstance(decision, str) else ("", decision)
    calls = [Call(new_id(call_prefix), name, json.dumps(args)) for name, args in wanted]
    prefix = tokens(talk.system)
    cache = prefix // 128 * 128 if talk.cacheable and prefix >= CACHE_MIN_TOKENS else 0
    first = len(talk.history) == 1
    return Reply(
        model=SNAPSHOTS.get(model, model),
        text=text,
        calls=calls,
        input_tokens=10 + prefix + tokens(*talk.history) + 20 * len(talk.tools),
        output_tokens=tokens(text, *(call.name + call.arguments for call in calls)),
        cached_tokens=0 if first else cache,
        cache_write_tokens=cache if first else 0,
    )
