"""Make a request fit to be sent many times, with its texts changed.

It gives one whole reply, runs no tool and leaves nothing at the provider. Hidden reasoning goes: it
was made from the very pieces that are left out, and Claude refuses it once its prompt has changed.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from unspool.providers import anthropic, gemini, openai_chat, openai_responses
from unspool.providers.loose import Json, array, count, dumped, obj, objects, string
from unspool.providers.openai_items import item_parts
from unspool.providers.wire import Wire

# With a seed, ten calls would be one call ten times.
_DROPPED = {
    *("stream", "stream_options", "background", "n", "seed", "random_seed", "prediction"),
    *("metadata", "conversation", "container", "context_management", "include"),
}
_RUN_TOOLS = {"mcp_servers", "web_search_options", "search_parameters", "plugins"}
_ABOUT_TOOLS = {"tools", "tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"}
_GEMINIS_SETTINGS = ("generationConfig", "generation_config")
_REPLY_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens")
_FUNCTIONS = ("functionDeclarations", "function_declarations")
# Any other type may be a tool that Anthropic runs.
_CLAUDES_LOCAL_TOOLS = ("custom", "bash", "text_editor", "computer", "memory", "browser")
_NO_REASONING = "the model's earlier reasoning was left out of every call"


def repeatable(wire: Wire, body: Json, vendor: str | None) -> tuple[Json, list[str]]:
    """The request, and what the user should know of how it differs."""
    offered = wire.read_request(body, "").tools
    hosted = [tool.name for tool in offered if tool.hosted] + sorted(_RUN_TOOLS & body.keys())
    notes = [f"the provider's own tools were not offered: {', '.join(hosted)}"] if hosted else []
    sent = _without(body, _DROPPED | _RUN_TOOLS)
    sent["tools"] = [own for tool in objects(body.get("tools")) if (own := _own_tool(wire, tool))]
    if not sent["tools"]:
        sent = _without(sent, _ABOUT_TOOLS)
    elif hosted and isinstance(choice := sent.get("tool_choice"), dict):
        sent = _without(sent, {"tool_choice"} if _names_any(choice, hosted) else ())
    # Servers that copy Chat Completions may refuse a field that they do not know.
    is_stored = wire is openai_chat.WIRE and vendor in ("openai", "azure")
    if is_stored or wire is openai_responses.WIRE or "store" in sent:
        sent["store"] = False
    if wire is openai_responses.WIRE and isinstance(given := sent.get("input"), list):
        sent["input"] = [kept for item in objects(given) if (kept := _item(item))]
        notes += [_NO_REASONING] * any(item.get("type") == "reasoning" for item in objects(given))
    if wire is anthropic.WIRE:
        notes += _drop_thinking(sent)
    for name in sent.keys() & _GEMINIS_SETTINGS:
        sent[name] = _without(obj(sent[name]), ("seed", "candidateCount", "candidate_count"))
    return sent, notes


def reply_limit(body: Json) -> int | None:
    """In tokens, if the request has one."""
    holders = (body, *(obj(body.get(name)) for name in _GEMINIS_SETTINGS))
    return next(filter(None, (count(each.get(n)) for each in holders for n in _REPLY_LIMITS)), None)


def with_reply_limit(wire: Wire, body: Json, tokens: int, vendor: str | None) -> Json:
    if wire is gemini.WIRE:
        name = next((name for name in _GEMINIS_SETTINGS if name in body), _GEMINIS_SETTINGS[0])
        rest = _without(obj(body.get(name)), _REPLY_LIMITS)
        return body | {name: rest | {"maxOutputTokens": tokens}}
    usual = "max_completion_tokens" if vendor in ("openai", "azure") else "max_tokens"
    usual = "max_output_tokens" if wire is openai_responses.WIRE else usual
    return body | {next((name for name in _REPLY_LIMITS if body.get(name)), usual): tokens}


def _without(fields: Json, names: Collection[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _own_tool(wire: Wire, tool: Json) -> Json | None:
    """One that the program would run. It is loaded at once, as the search for tools is gone."""
    if wire is gemini.WIRE:
        return {name: tool[name] for name in _FUNCTIONS if tool.get(name)}
    runs_there = obj(tool.get("environment")).get("type", "local") != "local"
    if runs_there or any(each.hosted for each in wire.read_request({"tools": [tool]}, "").tools):
        return None
    kind = string(tool.get("type")) or "custom"
    if wire is anthropic.WIRE and not kind.startswith(_CLAUDES_LOCAL_TOOLS):
        return None
    return _without(tool, ("defer_loading", "allowed_callers"))


def _names_any(choice: Json, hosted: list[str]) -> bool:
    if choice.get("type") in ("function", "custom", "tool"):
        return choice.get("name") in hosted
    return choice.get("type") not in ("auto", "any", "none")


def _item(item: Json) -> Json | None:
    """Without its id, which the provider would look up. What a hosted tool found becomes text."""
    kind = string(item.get("type")) or "message"
    if kind in ("reasoning", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"):
        return None
    if hosted := [part for part in item_parts(item) if part.type == "hosted_tool"]:
        return {"role": "assistant", "content": hosted[0].text} if hosted[0].text else None
    return _without(item, ("id",)) if kind == "message" or "function_call" in kind else item


def _drop_thinking(body: Json) -> list[str]:
    given = objects(body.get("messages"))
    thought = any(
        b.get("type") in anthropic.THINKING for m in given for b in objects(m.get("content"))
    )
    messages = (message | {"content": _blocks(message.get("content"))} for message in given)
    body["messages"] = [message for message in messages if message["content"]]
    is_mid_turn = bool(anthropic.tool_results(body))
    # With a budget for thinking, a turn that goes on must have begun with it.
    if thought and is_mid_turn and obj(body.get("thinking")).get("type") == "enabled":
        del body["thinking"]
        return [f"{_NO_REASONING}, and so thinking was off"]
    return [_NO_REASONING] * thought


def _blocks(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    kept = []
    for block in objects(content):
        kind = string(block.get("type")) or ""
        if kind.endswith("_tool_result"):
            found = [
                _without(each, ("encrypted_content",)) for each in objects(block.get("content"))
            ]
            kept.append({"type": "text", "text": dumped(found or block.get("content"))})
        elif kind not in anthropic.THINKING and not kind.endswith("_tool_use"):
            # A citation points into a text that may change.
            kept.append(_without(block, ("citations",) * bool(array(block.get("citations")))))
    return kept
