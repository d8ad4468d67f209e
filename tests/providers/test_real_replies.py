"""Replies that real providers sent."""

import json
from urllib.parse import urlsplit

import pytest
import yaml
from support import SAMPLES, needs_samples

from unspool.providers import sse, wire_for

pytestmark = needs_samples
CASSETTES = sorted(path.name for path in SAMPLES.glob("http/*.yaml"))


def body_of(message):
    if "parsed_body" in message:
        return json.dumps(message["parsed_body"])
    body = message["body"]
    return body["string"] if isinstance(body, dict) else body


def exchanges(name):
    """Each call of a cassette as (path, request, status, response text)."""
    for call in yaml.safe_load((SAMPLES / "http" / name).read_text())["interactions"]:
        request, response = call["request"], call["response"]
        path, status = urlsplit(request["uri"]).path, response["status"]["code"]
        yield path, json.loads(body_of(request)), status, body_of(response)


def expected_of(name):
    found = json.loads((SAMPLES / "expected.json").read_text())[f"http/{name}"]
    if found["input_tokens"] is not None:
        found["input_tokens"] += found["cache_tokens_outside_input"]
    return found


@pytest.mark.parametrize("name", CASSETTES)
def test_a_real_reply_gives_its_tokens_and_tool_calls(name):
    replies = []
    for path, request, _, text in exchanges(name):
        wire = wire_for(path)
        assert wire.read_request(request, path).messages
        frames = sse.Decoder().feed(text.encode() + b"\n\n")
        replies.append(wire.read_stream(frames) if frames else wire.read_response(json.loads(text)))
    expected = expected_of(name)
    for field in ("input_tokens", "output_tokens"):
        assert (sum(getattr(r.usage, field) or 0 for r in replies) or None) == expected[field]
    calls = [call for reply in replies for call in reply.tool_calls]
    assert [type(call.arguments) for call in calls] == [dict] * expected["tool_calls"]
    assert sum(reply.error is not None for reply in replies) == expected["error_spans"]
