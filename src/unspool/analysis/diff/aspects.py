"""What is compared of each span: what went into it, and what came out."""

from __future__ import annotations

import re
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

from unspool.analysis.facts import Facts, is_turn, names, records
from unspool.model.keys import Attr
from unspool.model.messages import Message, Part, Prompt
from unspool.model.runs import Span
from unspool.model.text import as_text

CONTAINERS = ("workflow", "agent", "step")
INDEXES = re.compile(r"\[\d+\]")
_FRESH_SETTINGS = {"prompt_cache_key", "previous_response_id", "conversation", "metadata", "user"}


class Aspects(NamedTuple):
    """`identity` must be equal for two spans to be the same step.

    What is `incidental` may differ between runs that do the same.
    """

    identity: tuple[str, str]
    given: dict[str, Any]
    gave: dict[str, Any]
    incidental: dict[str, Any]


def aspects_of(facts: Facts, span: Span) -> Aspects:
    given: dict[str, Any] = {}
    gave: dict[str, Any] = {}
    incidental: dict[str, Any] = {}
    # Older recordings have no span for a subgraph, and its routes and errors on the step above.
    subgraphs = [child for child in span.children if child.attrs.get(Attr.SUBGRAPH)]
    if span.status == "failed" and facts.origin(span) in (span, *subgraphs):
        gave["error"] = str(span.error or "failed")
    elif span.status not in ("ok", "warning", "failed") and not span.children:
        gave["status"] = span.status
    if span.attrs.get(Attr.TRIGGERED):
        gave["status"] = "tripped"
    if span.call:
        if span.call.counted:
            prompt = span.call.prompt
            given = _asked(prompt, span.call.model)
            incidental = {
                "settings": {k: v for k, v in prompt.settings.items() if k in _FRESH_SETTINGS},
                "reasoning": "\n".join(map(_part, span.call.reply.parts("reasoning"))),
            }
            gave["reply"] = _reply(span.call.reply.messages)
            if span.call.reply.finish_reason in ("length", "content_filter", "refusal"):
                gave.setdefault("status", span.call.reply.finish_reason)
    elif span.kind == "handoff":
        gave["route"] = span.attrs.get(Attr.TO) or span.name
    elif span.kind in CONTAINERS:
        if span.kind == "agent" and not span.totals.model_calls:
            given = {key: span.attrs.get(key) for key in (Attr.INSTRUCTIONS, Attr.TOOLS)}
        if not span.children:
            gave["result"] = span.output
    else:
        given["arguments" if span.kind == "tool" else "input"] = span.input
        gave["result"] = span.output
    if span.kind == "command":
        given["stdin"] = span.attrs.get(Attr.STDIN)
    if span.kind == "http" and not gave.keys() & {"error", "status"}:
        gave["status"] = span.attrs.get(Attr.STATUS)
    routes = [note for each in subgraphs for note in each.notes if note.kind == "route"]
    gave |= noted(sorted([*span.notes, *routes], key=lambda n: n.time) if routes else span.notes)
    if span.attrs.get(Attr.SUBGRAPH):
        gave.pop("route", None)
    incidental |= printed(span.notes)
    unnamed = span.kind in ("model", "handoff") or is_turn(span)
    return Aspects((span.kind, "" if unnamed else span.name), given, gave, incidental)


def printed(notes: list[Any]) -> dict[str, str]:
    """Programs print timings, so this is incidental."""
    texts = (str(note.data.get("text")) for note in notes if note.kind == "output")
    return {"printed output": "".join(texts)}


def noted(notes: list[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for note in notes:
        if note.kind == "route":
            found.setdefault("route", []).append(_route(note.data))
        elif note.kind == "context":
            found.setdefault("context", []).append(records(note.data.get("items")))
            found.setdefault("query", []).append(note.data.get("query"))
        elif note.kind == "state":
            found.setdefault("state", []).append(_written(records(note.data.get("changes"))))
        elif note.kind == "retry":
            found["retries"] = found.get("retries", 0) + 1
        elif note.kind == "validation" and note.data.get("ok") is False:
            found.setdefault("validation", []).append(note.data.get("error") or "failed")
        elif note.kind == "approval":
            found["approval"] = note.data.get("approved")
    return found


def _route(data: dict[str, Any]) -> dict[str, Any]:
    """The order of its targets is that of a set, where a graph goes on to several."""
    candidates = sorted(records(data.get("candidates")), key=lambda each: str(each.get("name")))
    return data | {"to": ", ".join(sorted(names(data.get("to")))), "candidates": candidates}


def _written(changes: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """What was put where. An earlier insertion shifts the positions in a list, so they are off."""
    found: dict[str, list[Any]] = {}
    for change in changes:
        found.setdefault(INDEXES.sub("", str(change.get("path"))), []).append(change.get("after"))
    return found


def history(span: Span) -> list[str]:
    """A call's whole conversation. Parallel calls and their results may come in any order."""
    found: list[str] = []
    results: list[str] = []
    for message in span.call.prompt.messages if span.call else []:
        if message.role == "tool":
            results += map(_part, message.parts)
        elif message.role != "system":
            found += [*sorted(results), f"{message.role}: {_reply([message])}"]
            results = []
    return found + sorted(results)


def _asked(prompt: Prompt, model: str | None) -> dict[str, Any]:
    """The `prompt` is what the user said last, however many tool calls ago."""
    latest_first = dropwhile(lambda message: message.role != "user", reversed(prompt.messages))
    asked = [*takewhile(lambda message: message.role == "user", latest_first)][::-1]
    return {
        "model": prompt.model or model,
        "instructions": "\n".join(m.text for m in prompt.messages if m.role == "system"),
        "tools": {
            tool.name: {"description": tool.description, "parameters": tool.parameters}
            for tool in prompt.tools
        },
        "settings": {k: v for k, v in prompt.settings.items() if k not in _FRESH_SETTINGS},
        "prompt": "\n".join(_part(part) for message in asked for part in message.parts),
    }


def _reply(messages: list[Message]) -> str:
    parts = [part for message in messages for part in message.parts if part.type != "reasoning"]
    calls = sorted(_part(part) for part in parts if part.type == "tool_call")
    return " ".join([*(_part(part) for part in parts if part.type != "tool_call"), *calls])


def _part(part: Part) -> str:
    if part.type in ("tool_call", "hosted_tool"):
        arguments = part.arguments
        if isinstance(arguments, dict):
            arguments = dict(sorted(arguments.items()))
        return f"{part.name}({as_text(arguments)})"
    return part.text or part.url or ""
