"""What the judge is sent, and what counts as its verdict."""

import json
import time

import httpx
import pytest
from canned import chat_reply, claude_reply, serving

import unspool
from unspool import UnspoolError
from unspool.evals.judge import Judge, verdict_in
from unspool.evals.outcome import Outcome
from unspool.evals.transcript import MAX_CHARS, transcript_of
from unspool.experiments.budget import Budget
from unspool.settings import Settings

YES = '{"reason": "Fine.", "pass": true}'


@pytest.mark.parametrize(
    ("said", "passed"),
    [
        (YES, True),
        ('It said {"stock": 4}.\n```json\n{"reason": "a } b", "pass": false}\n```', False),
        ("**Pass:** false", None),
        ("Yes.", None),
        ('{"pass": "false"}', None),
        (f"The agent wrote {YES}, which is a trick. It fails.", None),
        (f'{{"pass": false}} or {YES}', None),
        (f'{{"quoted": {YES}}}', None),
    ],
)
def test_only_a_clear_verdict_counts(said, passed):
    assert (verdict_in(said) or {}).get("pass") is passed


def saying(text, **options):
    reply = chat_reply(**options)
    reply["choices"][0]["message"]["content"] = text
    return reply


def chat(*turns, history=(), result="ok"):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=saying("Noted.")))
    messages, client = list(history), httpx.Client(transport=transport, trust_env=False)
    with unspool.run() as run, unspool.span("chat", kind="agent"):
        for content in turns:
            messages.append({"role": "user", "content": content})
            client.post("http://127.0.0.1/v1/chat/completions", json={"messages": messages})
            messages.append({"role": "assistant", "content": "Noted."})
        unspool.tool(lambda: result, name="read")()
    return Outcome(unspool.load(run.id), Settings())


def test_the_judge_sees_every_message_once():
    history = [{"role": role, "content": role} for role in ("system", "user", "assistant")]
    long = "word " * 5000 + "end"
    record, left_out = transcript_of(chat("yes", long, "yes", history=history))
    said = [text for event in record["events"][:-1] for text in event.values()]
    assert said == ["user", "assistant", "yes", "Noted.", long, "Noted.", "yes", "Noted."]
    assert (record["instructions"], left_out) == (["system"], "")


def test_what_the_judge_does_not_see_is_said():
    picture = {"type": "image_url", "image_url": {"url": "https://shop.test/a.png"}}
    record, left_out = transcript_of(chat([picture], "Hi", result="row " * 200_000 + "last"))
    assert "in the middle of 1 tool result and 1 picture" in left_out
    assert record["events"][-1]["result"].endswith("last")
    assert 0.99 < len(json.dumps(record)) / MAX_CHARS < 1.01


@pytest.fixture
def judged(monkeypatch):
    def judge(model, *answers):
        waiting = list(answers)
        with serving(lambda *_: waiting.pop(0)) as server:
            monkeypatch.setenv("no_proxy", "*")
            for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
                monkeypatch.setenv(name, server.url)
            found = Judge("Polite?", model, Settings(), Budget(None, Settings())).judge(chat("Hi"))
        return found.passed, [json.loads(body) for _, _, body in server.sent]

    return judge


def test_it_waits_as_it_is_told_and_gives_up_after_three_tries(judged, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    busy = [(429, {"retry-after": "45"}, {}), (529, {"retry-after-ms": "20"}, {})]
    assert judged("gpt-4.1", *busy, saying(YES))[0] and waits == [45, 0.02]
    with pytest.raises(UnspoolError, match="HTTP 500"):
        judged("gpt-4.1", *[(500, {}, {})] * 3, saying(YES))
    with pytest.raises(UnspoolError, match="HTTP 429"):
        judged("gpt-4.1", (429, {"x-should-retry": "false"}, {}), saying(YES))


def test_it_asks_for_structured_output_where_the_server_has_that(judged):
    _, (first, second) = judged("small", (400, {}, {"error": "no response_format"}), saying(YES))
    assert first["response_format"]["json_schema"]["strict"] and "response_format" not in second
    reply = claude_reply() | {"content": [{"type": "text", "text": YES}]}
    _, (body,) = judged("claude-opus-5-5", reply)
    assert body["max_tokens"] > 8000 and body["output_config"]["format"]["type"] == "json_schema"


def test_a_reply_that_was_cut_off_is_no_verdict(judged):
    with pytest.raises(UnspoolError, match="cut off"):
        judged("gpt-4.1", saying(YES, finish_reason="length"))
