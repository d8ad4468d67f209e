"""Read a model span as a call: from its HTTP exchange if it has one, else from what was stated."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec

from unspool.analysis.cost import Prices, cost_usd
from unspool.model.messages import Message, Part, Prompt, Reply, Usage
from unspool.model.runs import ModelCall
from unspool.model.text import as_text
from unspool.providers import wire_named
from unspool.providers.wire import Wire
from unspool.store.records import Attempt, Record, Records
from unspool.store.streams import frames_of

T = TypeVar("T")

_PROVIDER_HOSTS = {
    ".azure.com": "azure",
    "openrouter.ai": "openrouter",
    "api.groq.com": "groq",
    "api.deepseek.com": "deepseek",
    "api.mistral.ai": "mistral",
    "api.x.ai": "x-ai",
    "api.together.xyz": "together",
    "api.fireworks.ai": "fireworks",
    "api.cerebras.ai": "cerebras",
    ".googleapis.com": "google",
}


def read_call(record: Record, records: Records, prices: Prices) -> ModelCall:
    attrs = record.attrs
    call = _from_wire(record.attempts[-1], records) if record.attempts else None
    if call is None:
        reply = _stated_reply(records.unpacker.read(record.output))
        reply.finish_reason = reply.finish_reason or _typed(attrs.get("finish_reason"), str)
        load = partial(_stated_prompt, record, records)
        call = ModelCall(None, None, reply, load, streamed=bool(attrs.get("streamed")))
    reply = call.reply
    if not reply.usage.known:
        reply.usage = stated_usage(attrs)
    names = [name for name in (reply.model, _typed(attrs.get("model"), str)) if name]
    call.model = names[0] if names else None
    call.provider = call.provider or _typed(attrs.get("provider"), str)
    if call.first_token_s is None:
        call.first_token_s = _typed(attrs.get("first_token_s"), float)
    stopped = bool(record.end and record.end.error) and not (reply.usage.known or reply.messages)
    never_sent = stopped and records.info.get("replay_of") and not attrs.get("replay")
    if never_sent or attrs.get("replay") in ("served", "set"):
        call.cost_usd = 0.0
    elif (stated := _typed(attrs.get("cost_usd"), float)) is not None:
        call.cost_usd = stated
    else:
        priced_as, tier = [*names, record.name], reply.service_tier
        call.cost_usd = cost_usd(
            reply.usage, priced_as, call.provider, record.started, tier, prices
        )
    if not reply.usage.known:
        call.usage_missing = _why_no_usage(call, record)
    return call


def stated_usage(attrs: dict[str, Any]) -> Usage:
    return _typed(attrs.get("usage"), Usage) or Usage()


def request_of(record: Record, records: Records) -> tuple[Wire | None, dict[str, Any]]:
    request = records.fields(record.attempts[-1].request.data)
    return wire_named(request.get("api", "")), request


def _from_wire(attempt: Attempt, records: Records) -> ModelCall | None:
    response: dict[str, Any] = {}
    for line in attempt.responses:
        response |= records.fields(line.data)
    request = records.unpacker.read_fields(attempt.request.data, ("api", "host"))
    if (wire := wire_named(request.get("api", ""))) is None:
        return None
    host = str(request.get("host")).partition(":")[0]
    provider = next((p for end, p in _PROVIDER_HOSTS.items() if host.endswith(end)), wire.provider)
    call = ModelCall(None, provider, Reply(), partial(_prompt, wire, attempt, records), wire.name)
    if response.get("stream"):
        call.streamed = True
        chunks = [records.fields(line.data) for line in attempt.chunks]
        firsts = (_typed(chunk.get("first_token_s"), float) for chunk in chunks)
        call.first_token_s = next((first for first in firsts if first is not None), None)
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # A chunk is damaged.
            call.reply = wire.read_stream(frames_of(chunks, joined=True))
    elif "body" in response:
        call.reply = wire.read_response(response["body"])
    return call


def _prompt(wire: Wire, attempt: Attempt, records: Records) -> Prompt:
    request = records.fields(attempt.request.data)
    return wire.read_request(request.get("body"), str(request.get("path")))


def _stated_prompt(record: Record, records: Records) -> Prompt:
    value = records.unpacker.read(record.input)
    if isinstance(value, dict) and "messages" in value and (prompt := _typed(value, Prompt)):
        return prompt
    return Prompt(messages=_one_message("user", value))


def _stated_reply(value: Any) -> Reply:
    ours = isinstance(value, dict) and value.keys() <= set(Reply.__struct_fields__)
    return (ours and _typed(value, Reply)) or Reply(messages=_one_message("assistant", value))


def _one_message(role: str, value: Any) -> list[Message]:
    return [] if value is None else [Message(role, [Part("text", as_text(value))])]


def _typed(value: Any, kind: type[T]) -> T | None:
    try:
        return None if value is None else msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None


def _why_no_usage(call: ModelCall, record: Record) -> str:
    if record.end is None:
        return "the call has not ended"
    if record.end.error or record.end.status not in (None, "ok"):
        return "the call did not complete"
    if call.streamed and call.api == "openai.chat":
        return "the stream was not asked for usage (stream_options.include_usage)"
    return "the reply states no usage"
