"""A recorded model call as a request that can be sent again, and where it would go."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from unspool.analysis.facts import Facts, label
from unspool.experiments.addresses import Address, address_for, usual_address
from unspool.experiments.rebuilding import rebuilt
from unspool.experiments.repeatable import repeatable
from unspool.model.errors import UnspoolError
from unspool.model.messages import Prompt, Usage
from unspool.model.runs import ModelCall, Run, Span
from unspool.model.tags import MASK_PATTERN
from unspool.model.text import one_line
from unspool.providers import anthropic, gemini, openai_chat, openai_responses
from unspool.providers.hosts import vendor_at
from unspool.providers.loose import Json, dumped, obj, objects, string
from unspool.providers.stored_responses import StoredResponses
from unspool.providers.wire import Wire

_WIRES = (openai_chat.WIRE, openai_responses.WIRE, anthropic.WIRE, gemini.WIRE)
_OWN_APIS = {"claude": anthropic.WIRE, "gemini": gemini.WIRE}
_KEPT_THERE = ("previous_response_id", "prompt", "cachedContent", "cached_content")
_DEPLOYMENT = re.compile(r"/deployments/([^/]+)/")


@dataclass(frozen=True)
class Request:
    """`host`, `path`, `provider` and `usage` are the recorded call's."""

    wire: Wire
    model: str
    body: Json
    notes: list[str]
    host: str | None
    path: str
    provider: str | None
    usage: Usage

    def address(self, allowed_hosts: Collection[str]) -> Address:
        return address_for(self.wire, self.host, self.path, self.provider, allowed_hosts)

    def with_body(self, body: Json, model: str | None = None) -> Request:
        sent, notes = repeatable(
            self.wire, body, vendor_at(self.host) if self.host else self.provider
        )
        if self.wire is not gemini.WIRE:
            sent["model"] = model or self.model
        notes = list(dict.fromkeys([*self.notes, *notes]))
        return replace(self, body=sent, model=model or self.model, notes=notes)


def request_of(run: Run, span: Span, model: str | None = None) -> Request:
    call = span.call
    if call is None:
        rows = [str(each.row) for each in run.spans if each.call and each.started <= span.started]
        hint = f"the model call before it is row {rows[-1]}" if rows else None
        raise UnspoolError(f"{label(span)} is no model call", hint=hint)
    if not Facts(run).has_content(span) or not (prompt := call.prompt).messages:
        hint = "record the program with `unspool run`, and without --no-content"
        raise UnspoolError(f"{label(span)} holds no messages to send again", hint=hint)
    sent = obj(call.load_request())
    deployment = _DEPLOYMENT.search(path := str(sent.get("path")))
    recorded = deployment[1] if deployment else prompt.model or call.model
    if not (model := model or recorded):
        raise UnspoolError(f"{label(span)} does not name its model", hint="add --model NAME")
    host, wire = string(sent.get("host")), _wire_for(call, model, recorded or "")
    if wire.name == call.api and isinstance(body := sent.get("body"), dict):
        body, notes = _spelled_out(run, span, body) if wire is openai_responses.WIRE else (body, [])
    else:
        body = rebuilt(wire, prompt, model)
        notes = ["the request was rebuilt from the recorded messages and tools, and is not exact"]
        if has_media(prompt):
            notes.append("its pictures and files were not sent")
    if model != recorded:
        notes.append(f"{one_line(model)} was asked in place of {one_line(recorded)}")
    request = Request(wire, model, {}, notes, host, path, call.provider, call.usage).with_body(body)
    return replace(request, notes=[*request.notes, *_gaps_in(request.body)])


def _wire_for(call: ModelCall, model: str, recorded: str) -> Wire:
    """The recorded API, unless the model is another maker's and today's environment has that."""
    own, before = (
        next((wire for name, wire in _OWN_APIS.items() if each.startswith(name)), openai_chat.WIRE)
        for each in (model, recorded)
    )
    kept = next((wire for wire in _WIRES if wire.name == call.api), None)
    if kept and (own is before or not usual_address(own)):
        return kept
    if not call.api and not usual_address(own) and usual_address(openai_chat.WIRE):
        return openai_chat.WIRE
    return own


def _spelled_out(run: Run, span: Span, body: Json) -> tuple[Json, list[str]]:
    def earlier() -> Iterator[tuple[Any, list[Any]]]:
        for other in run.spans[: run.spans.index(span)]:
            if (call := other.call) and call.api == openai_responses.WIRE.name:
                answer = call.load_response()
                bodies = answer if isinstance(answer, list) else [answer]
                yield obj(call.load_request()).get("body"), bodies

    stored = StoredResponses(earlier)
    note = "of the conversation at the provider, only what this run holds was sent"
    return stored.spelled_out(stored.with_conversation(body)), [note] * ("conversation" in body)


def _gaps_in(body: Json) -> Iterator[str]:
    text = dumped(body)
    if re.search(MASK_PATTERN, text):
        yield "what was masked in the recording was sent as its mask"
    if "[CUT: " in text:
        yield "the recording holds only the start of a value that was over a limit"
    refers = any(item.get("type") == "item_reference" for item in objects(body.get("input")))
    if refers or any(map(body.get, _KEPT_THERE)):
        yield "part of the prompt lies with the provider, and could not be changed"


def has_media(prompt: Prompt) -> bool:
    parts = (part for message in prompt.messages for part in message.parts)
    return any(part.is_media for part in parts)
