"""Replies that real providers sent."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
import yaml
from local_server import LocalServer
from support import SAMPLES, needs_samples

import unspool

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


@contextmanager
def serving(replies):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, text = replies.pop(0)
            self.send_response(status)
            streamed = request.get("stream")
            self.send_header(
                "Content-Type", "text/event-stream" if streamed else "application/json"
            )
            self.end_headers()
            self.wfile.write(text.encode() + b"\n\n")

        def log_message(self, *_):
            pass

    with LocalServer(Handler).running() as server:
        yield server.url


def ask(url, path, request):
    import anthropic
    import openai

    if path.endswith("/messages"):
        api = anthropic.Anthropic(base_url=url, api_key="none").messages
    else:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        api = client.responses if path.endswith("/responses") else client.chat.completions
    named = {n: request[n] for n in ("model", "messages", "max_tokens", "stream") if n in request}
    with suppress(openai.NotFoundError):
        reply = api.create(**named, extra_body=request, timeout=60)
        assert list(reply) if request.get("stream") else reply.id


@pytest.mark.filterwarnings("ignore:The model .* is deprecated")
@pytest.mark.parametrize("name", CASSETTES)
def test_a_real_reply_served_to_the_real_client_gives_its_tokens_and_tool_calls(name):
    calls = list(exchanges(name))
    with serving([(status, text) for _, _, status, text in calls]) as url, unspool.run():
        for path, request, _, _ in calls:
            ask(url, path, request)
    run, expected = unspool.load(), expected_of(name)
    for field in ("model_calls", "input_tokens", "output_tokens"):
        assert getattr(run.totals, field) == expected[field]
    models = [span for span in run.spans if span.call]
    assert all(span.call.prompt.messages for span in models)
    asked = [call for span in models for call in span.call.reply.tool_calls]
    assert [type(call.arguments) for call in asked] == [dict] * expected["tool_calls"]
    assert sum(span.status == "failed" for span in models) == expected["error_spans"]
