"""Write a request from messages and tools, where no recorded body can be sent."""

from __future__ import annotations

from collections import defaultdict, deque
from itertools import groupby

from unspool.model.messages import Message, Part, Prompt, ToolSpec
from unspool.providers import anthropic, gemini
from unspool.providers.common import arguments_text
from unspool.providers.loose import Json, obj, parsed
from unspool.providers.wire import Wire

# Anthropic's API needs a limit, and thinking counts towards it.
MAX_TOKENS = 16_000
# Gemini's word for a call that has no signature of its thoughts.
_UNSIGNED = "skip_thought_signature_validator"
_ROLES = ("system", "user", "assistant")


def rebuilt(wire: Wire, prompt: Prompt, model: str) -> Json:
    """Pictures, files and reasoning are left out, and all settings but the temperature."""
    messages, tools = _paired(prompt.messages), [tool for tool in prompt.tools if not tool.hosted]
    temperature = prompt.settings.get("temperature")
    settings = {"temperature": temperature} if isinstance(temperature, int | float) else {}
    if wire not in (anthropic.WIRE, gemini.WIRE):
        body: Json = {"model": model, "messages": [m for each in messages for m in _in_chat(each)]}
        declared = [{"type": "function", "function": _tool(t, "parameters")} for t in tools]
        return _present(body | settings | {"tools": declared})
    system = "\n\n".join(message.joined_text for message in messages if message.role == "system")
    spoken = (message for message in messages if message.role != "system")
    turns = [
        (is_model, [part for message in group for part in message.parts])
        for is_model, group in groupby(spoken, lambda message: message.role == "assistant")
    ]
    if wire is anthropic.WIRE:
        said = [
            {"role": "assistant" if is_model else "user", "content": list(map(_block, parts))}
            for is_model, parts in turns
        ]
        body = {"model": model, "max_tokens": MAX_TOKENS, "system": system, "messages": said}
        return _present(body | settings | {"tools": [_tool(t, "input_schema") for t in tools]})
    declared = [_tool(tool, "parametersJsonSchema") for tool in tools]
    return _present(
        {
            "systemInstruction": system and {"parts": [{"text": system}]},
            "contents": [
                {"role": "model" if is_model else "user", "parts": list(map(_gemini_part, parts))}
                for is_model, parts in turns
            ],
            "tools": declared and [{"functionDeclarations": declared}],
            "generationConfig": settings,
        }
    )


def _paired(messages: list[Message]) -> list[Message]:
    """A trace may lack ids, and an API takes a call only with its result right after it."""
    calls: list[Part] = []
    results: dict[int, Part] = {}
    waiting: dict[str | None, deque[int]] = defaultdict(deque)
    turns = []
    for message in messages:
        parts = []
        for part in message.parts:
            if part.type == "tool_call":
                for key in {part.id, part.name, None}:
                    waiting[key].append(len(calls))
                call_id = f"call{len(calls):05}"  # Mistral takes nine letters and digits.
                calls.append(Part(part.type, None, call_id, part.name, part.arguments))
                parts.append(calls[-1])
                continue
            is_result = part.type == "tool_result" or message.role == "tool"
            queue = waiting.get(part.id or part.name) or waiting[None] if is_result else deque()
            while queue and queue[0] in results:
                queue.popleft()
            if queue:
                results[queue.popleft()] = part
            elif part.type in ("text", "tool_result", "hosted_tool") and (part.text or "").strip():
                parts.append(Part("text", part.text))
        turns.append(Message(message.role if message.role in _ROLES else "user", parts))
    told = {call.id: results.get(place) for place, call in enumerate(calls)}
    found = []
    for turn in (turn for turn in turns if turn.parts):
        found.append(turn)
        for call in (part for part in turn.parts if part.type == "tool_call"):
            text = result.text if (result := told[call.id]) else None
            found.append(Message("tool", [Part("tool_result", text or "...", call.id, call.name)]))
    return found


def _in_chat(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"role": "tool", "tool_call_id": p.id, "content": p.text} for p in message.parts]
    calls = [
        {
            "id": p.id,
            "type": "function",
            "function": {"name": p.name, "arguments": arguments_text(p)},
        }
        for p in message.parts
        if p.type == "tool_call"
    ]
    text = "\n\n".join(part.text for part in message.parts if part.text)
    return [_present({"role": message.role, "content": text, "tool_calls": calls})]


def _block(part: Part) -> Json:
    if part.type == "tool_call":
        given = obj(parsed(part.arguments))
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": given}
    if part.type == "tool_result":
        return {"type": "tool_result", "tool_use_id": part.id, "content": part.text}
    return {"type": "text", "text": part.text}


def _gemini_part(part: Part) -> Json:
    if part.type == "tool_call":
        call = {"name": part.name, "args": obj(parsed(part.arguments))}
        return {"functionCall": call, "thoughtSignature": _UNSIGNED}
    if part.type == "tool_result":
        return {"functionResponse": {"name": part.name, "response": {"result": part.text}}}
    return {"text": part.text}


def _tool(tool: ToolSpec, schema_key: str) -> Json:
    schema = obj(parsed(tool.parameters)) or {"type": "object", "properties": {}}
    return _present({"name": tool.name, "description": tool.description, schema_key: schema})


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value or value == 0}
