"""Real exchanges with Bedrock, Ollama, Cohere, Mistral, and OpenAI's APIs beside chat."""

import json
from urllib.parse import urlsplit

import httpx
import pytest
import yaml
from support import SAMPLES, needs_samples

import unspool

pytestmark = needs_samples
CASSETTES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("http/*/*.yaml"))
# These samples lack the form that was sent.
UPLOAD = {"data": {"model": "whisper-1"}, "files": {"file": b"RIFF"}}


def content_of(message):
    if "parsed_body" in message:
        return json.dumps(message["parsed_body"])
    body = message.get("body")
    return body["string"] if isinstance(body, dict) else body


def exchanges(name):
    """Each as the method, target, request, and the response's headers and content."""
    for document in yaml.safe_load_all((SAMPLES / name).read_text()):
        if "when" in document:
            asked, answer = document["when"], document["then"]
            headers = {header["name"]: header["value"] for header in answer["header"]}
            yield asked["method"], asked["path"], asked["body"], headers, answer["body"]
        for call in document.get("interactions", ()):
            asked, answer = call["request"], call["response"]
            target = urlsplit(asked["uri"])._replace(scheme="", netloc="").geturl()
            headers = {name.lower(): values[0] for name, values in answer["headers"].items()}
            yield asked["method"], target, content_of(asked), headers, content_of(answer)


def send_all(name):
    """They are answered in this process."""
    for method, target, request, headers, content in exchanges(name):
        answer = httpx.Response(
            200, headers={"content-type": headers["content-type"]}, content=content
        )
        client = httpx.Client(transport=httpx.MockTransport(lambda _, answer=answer: answer))
        given = UPLOAD if "/audio/" in target else {"content": request}
        yield client.request(method, f"http://models.test{target}", **given).status_code


@pytest.mark.parametrize("name", CASSETTES)
def test_a_real_exchange_has_its_providers_counts_and_is_served(name):
    expected = json.loads((SAMPLES / "expected-more.json").read_text())[name]
    with unspool.run() as recording:
        statuses = list(send_all(name))
    run = unspool.load(recording.id)
    for figure in {"model_calls", "tool_calls", "input_tokens", "output_tokens"} - {
        *expected["soft"]
    }:
        assert getattr(run.totals, figure) == expected[figure], figure
    assert run.status == "ok"
    with unspool.replay(run.id, live_tools=True) as receipt:
        assert list(send_all(name)) == statuses
    assert receipt.faithful and receipt.model_calls_served == expected["model_calls"]
