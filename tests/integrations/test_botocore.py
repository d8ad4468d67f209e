"""Amazon Bedrock through boto3, and through Anthropic's own client."""

import json
import os

import anthropic
import boto3
import model_server
import pytest
from botocore.exceptions import ClientError
from canned import HELLO, serving
from lab import effects
from support import outline

import unspool

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
PROFILE = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc123"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": CITY}}}]}
ASK = [{"role": "user", "content": [{"text": "Weather in Oslo?"}]}]


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def bedrock(url):
    return boto3.Session().client("bedrock-runtime", endpoint_url=url)


@unspool.tool
def weather(city):
    effects.append(city)
    return f"{city} is sunny"


def assert_has_the_servers_tokens(run, server):
    counts = server.counts()
    for name in ("model_calls", "input_tokens", "output_tokens"):
        assert getattr(run.totals, name) == counts[name]


def test_a_converse_loop_is_recorded_and_replayed(lab):
    def program():
        client = bedrock(lab.server.url)
        said = client.converse(modelId=CLAUDE, messages=ASK, toolConfig=TOOLS)["output"]["message"]
        use = said["content"][0]["toolUse"]
        result = {"toolUseId": use["toolUseId"], "content": [{"text": weather(**use["input"])}]}
        messages = [*ASK, said, {"role": "user", "content": [{"toolResult": result}]}]
        stream = client.converse_stream(modelId=CLAUDE, messages=messages, toolConfig=TOOLS)
        return list(stream["stream"])

    run = lab.round_trip(program)
    assert outline(run) == [
        *("step turn 1 ok", f"  model {CLAUDE} ok", "  tool weather ok"),
        *("step turn 2 ok", f"  model {CLAUDE} ok"),
    ]
    assert_has_the_servers_tokens(run, lab.server)
    call = run.span(3).call
    assert (call.reply.text, call.provider, call.streamed) == ("Answer: Oslo is sunny", "aws", True)
    regional = (run.totals.input_tokens * 3.3 + run.totals.output_tokens * 16.5) / 1e6
    assert run.totals.cost_usd == pytest.approx(regional)


def test_invoke_model_is_recorded_and_replayed_plain_and_streamed(lab):
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 99, "messages": HELLO}

    def program():
        client, asked = bedrock(lab.server.url), {"modelId": PROFILE, "body": json.dumps(body)}
        events = client.invoke_model_with_response_stream(**asked)["body"]
        chunks = [json.loads(event["chunk"]["bytes"]) for event in events]
        return chunks, json.load(client.invoke_model(**asked)["body"])

    run = lab.round_trip(program)
    assert [span.call.reply.text for span in run.spans] == ["Reply to: Hello."] * 2
    assert_has_the_servers_tokens(run, lab.server)


def test_anthropics_own_client_is_recorded_and_replayed(lab):
    def program():
        messages = anthropic.AnthropicBedrock(base_url=lab.server.url).messages
        ask = {"max_tokens": 99, "messages": HELLO}
        with messages.stream(model=CLAUDE, **ask) as stream:
            streamed = stream.get_final_text()
        return streamed, [messages.create(model=m, **ask).content for m in (CLAUDE, PROFILE)]

    assert_has_the_servers_tokens(lab.round_trip(program), lab.server)


def test_another_makers_model_has_the_tokens_that_bedrock_counted(lab):
    counted = {"x-amzn-bedrock-input-token-count": 12, "x-amzn-bedrock-output-token-count": 3}
    with serving(lambda *_: (200, counted, {"generation": "Hi.", "stop_reason": "stop"})) as server:
        asked = {"modelId": "meta.llama3-8b-instruct-v1:0", "body": '{"prompt": "Hello."}'}
        run = lab.round_trip(lambda: json.load(bedrock(server.url).invoke_model(**asked)["body"]))
    call = run.spans[0].call
    assert (call.prompt.messages[0].text, call.reply.text) == ("Hello.", "Hi.")
    assert (call.usage.input_tokens, call.usage.output_tokens) == (12, 3)


def test_a_replay_needs_no_credentials_and_looks_for_none(lab, monkeypatch):
    def program():
        return bedrock(lab.server.url).converse(modelId=CLAUDE, messages=ASK)["output"]

    run, first = lab.record(program), lab.result
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)
    with serving(lambda *_: (404, {}, b"")) as credentials:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", credentials.url)
        assert outline(lab.replay(run, program)) == outline(run)
    assert (lab.result, credentials.sent, len(lab.server.requests)) == (first, [], 1)


def test_a_throttled_call_is_one_call_and_an_error_keeps_its_code(lab, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    throttled = 429, {"x-amzn-ErrorType": "ThrottlingException"}, {"message": "Too many tokens."}

    def program():
        with pytest.raises(ClientError) as caught:
            bedrock(server.url).converse(modelId=CLAUDE, messages=ASK)
        return caught.value.response["Error"]

    with serving(lambda *_: throttled) as server:
        (span,) = lab.round_trip(program).spans
    assert lab.result == {"Code": "ThrottlingException", "Message": "Too many tokens."}
    assert (span.error.type, len(span.notes), len(server.sent)) == ("ThrottlingException", 1, 2)


def test_another_model_is_a_mismatch_although_only_the_path_names_it(lab):
    def ask(model):
        return lambda: bedrock(lab.server.url).converse(modelId=model, messages=ASK)

    with pytest.raises(unspool.ReplayMismatchError, match="nova"):
        lab.replay(lab.record(ask(CLAUDE)), ask("us.amazon.nova-micro-v1:0"))


def test_an_answer_can_be_set_in_a_stream(lab):
    def program():
        events = bedrock(lab.server.url).converse_stream(modelId=CLAUDE, messages=ASK)["stream"]
        deltas = (event.get("contentBlockDelta", {}).get("delta", {}) for event in events)
        return "".join(delta.get("text", "") for delta in deltas)

    lab.replay(lab.record(program), program, set={1: "It rains."})
    assert lab.result == "It rains."


def test_a_stream_that_breaks_off_breaks_off_again(lab):
    def program():
        events = []
        with pytest.raises(Exception, match=r"ended prematurely|broken") as caught:
            events += bedrock(server.url).converse_stream(modelId=CLAUDE, messages=ASK)["stream"]
        return events, type(caught.value)

    with model_server.start("cut") as server:
        assert lab.round_trip(program).spans[0].status == "failed"
