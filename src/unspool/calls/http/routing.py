"""What becomes of a request: a model call, a taped request, a row, or nothing."""

from __future__ import annotations

from typing import Any

from unspool.calls import network
from unspool.calls.credentials import is_credential_request
from unspool.calls.http import attempts, unseen
from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.model_calls import ModelExchange
from unspool.calls.http.plain_requests import NotedExchange, PlainExchange, note_in_tool, row_for
from unspool.calls.http.request import Body, Request
from unspool.calls.outside import Active, replaying
from unspool.calls.places import is_allowed
from unspool.model.keys import Attr
from unspool.providers import unknown, wire_for
from unspool.providers.hosts import serves_models
from unspool.providers.loose import string
from unspool.providers.wire import Wire
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, in_tool

_MODEL_CLIENTS = (
    *(
        "OpenAI/",
        "AsyncOpenAI/",
        "AzureOpenAI/",
        "AsyncAzureOpenAI/",
        "Anthropic",
        "AsyncAnthropic",
    ),
    *("google-genai-sdk/", "ollama-python/"),
)


def begin(request: Request, *, model_host: bool = False) -> Exchange | None:
    """None where nothing is kept of it. `model_host` says that its host serves model calls.

    The span goes below the current one, so call this `inside` the span that it belongs to.
    """
    with shielded("recording a request"):
        model_host = model_host or _serves_models(request)
        return _model_call(request, model_host) or _plain_request(request, model_host)
    return None


def begin_in_process(
    method: str, url: str, headers: Any, body: Body, *, connects: bool = True
) -> Exchange | None:
    """For a hook on an HTTP library, which also sees what is not the program's own doing."""
    # One library may send through another, or through itself on a retry.
    is_recording = current() or process.inherited() or process.State.each is not None
    if network.in_request() or not is_recording:
        return None
    with shielded("recording a request"):
        try:
            request = Request(method, url, headers, body, connects=connects)
        except ValueError:  # The library will say what is wrong with the address.
            return None
        model_host = _serves_models(request)
        if exchange := _model_call(request, model_host):
            return exchange
        unseen.looked_at.set(None if "upgrade" in request.headers else request.hostname)
        if network.is_programs_own() and (exchange := _plain_request(request, model_host)):
            return exchange
        if not replaying():
            request.claim()
    return None


def _serves_models(request: Request) -> bool:
    span = current() or process.inherited()
    if span is not None and request.host in span.run.model_hosts:
        return True
    is_from_sdk = request.headers.get("user-agent", "").startswith(_MODEL_CLIENTS)
    return is_from_sdk or serves_models(request.host)


def _model_call(request: Request, model_host: bool) -> Exchange | None:
    if request.method == "GET":
        job = attempts.fetched_call(request.host + request.path.rstrip("/"))
        return job and ModelExchange(job[0], request, job[1], request.query)
    if request.method != "POST" or (wire := _wire_of(request, model_host)) is None:
        return None
    body = request.value if isinstance(request.value, dict) else {"unread": request.value}
    name = string(body.get("model")) or wire.read_request(body, request.path).model or wire.name
    attrs = {Attr.GATEWAY: True, **request.attrs} if request.at_gateway else {}
    if (span := attempts.span_for(name, request.content, attrs)) is None:
        return None
    span.run.model_hosts.add(request.host)
    return ModelExchange(span, request, wire, body)


def _wire_of(request: Request, model_host: bool) -> Wire | None:
    if by_path := wire_for(request.path):
        if isinstance(request.value, dict) and (wire := wire_for(request.path, request.value)):
            return wire
        if model_host and request.content != b"" and not _is_readable(request.value):
            return by_path
    # Any other body is read only if it may well be a call.
    may_be = model_host or b'"messages"' in request.json_content
    is_call = may_be and unknown.is_call(request.path, request.value, model_host=model_host)
    return unknown.WIRE if is_call else None


def _is_readable(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys() & {"unread", "sha256"}


def _plain_request(request: Request, model_host: bool) -> Exchange | None:
    parent = current() or process.inherited()
    if parent is None or parent.run.closed:
        return None
    if in_tool(parent):
        note_in_tool(request, parent)
        return None
    chosen = parent.run.settings.tape_hosts
    is_chosen = model_host or is_allowed(chosen, request.hostname, request.port)
    if "upgrade" in request.headers:  # What follows on a websocket is not seen.
        taped = False
    elif Active.player is not None:
        taped = Active.player.requests.has(request.method, request.host, request.path, model_host)
        is_chosen = is_chosen or not Active.player.requests.followed_a_reply(request.host)
    else:
        taped = is_chosen or _may_act_for_the_model(request, parent)
    if (span := row_for(request, parent, after_reply=taped and not is_chosen)) is None:
        return None
    return PlainExchange(span, request, model_host) if taped else NotedExchange(span, request)


def _may_act_for_the_model(request: Request, parent: OpenSpan) -> bool:
    """What a program fetches before any reply is its own set-up, which is often private."""
    if not (parent.run.has_reply and request.connects) or parent.private:
        return False
    return not is_credential_request(request.host, request.path, request.headers, request.value)
