"""A live call that follows served ones, where the provider binds its thinking or has forgotten."""

import json
from hashlib import sha256
from uuid import uuid4

import pytest
from canned import claude_reply, serving
from support import cli

import unspool

pytestmark = pytest.mark.slow

THINKS = """
import anthropic, datetime, unspool
system, messages = f"It is {datetime.datetime.now()}.", [{"role": "user", "content": "Price?"}]
client = anthropic.Anthropic()
for step in range(3):
    reply = client.messages.create(model="claude-5", max_tokens=9, system=system, messages=messages)
    said = open("last").read() if step == 1 else "Go on."
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": said}]
print(reply.content[-1].text)
"""
CONTINUES = """
import openai
client, options = openai.OpenAI(), {}
for said in ("One", "Two", open("last").read(), "Four"):
    *_, done = client.responses.create(model="gpt-5", input=said, stream=True, **options)
    options = {"previous_response_id": done.response.id}
print(done.response.output_text)
"""
REPEATS = """
import openai
client, items = openai.OpenAI(), []
for said in ("One", "Two", open("last").read(), "Four"):
    items.append({"role": "user", "content": said})
    *_, done = client.responses.create(model="gpt-5", input=items, stream=True)
    items += done.response.output
print(done.response.output_text)
"""


def thinking_claude(method, path, content):
    body = json.loads(content)

    def signature(count):
        prompt = [body["model"], body["system"], body["messages"][:count]]
        return sha256(json.dumps(prompt, sort_keys=True).encode()).hexdigest()

    seen = 0
    for at, message in enumerate(body["messages"]):
        for block in message["content"] if isinstance(message["content"], list) else ():
            seen += block["type"] == "thinking"
            if block["type"] == "thinking" and block["signature"] != signature(at):
                return 400, {}, {"error": {"message": "bound to a different conversation"}}
    thought = {"type": "thinking", "thinking": "", "signature": signature(len(body["messages"]))}
    blocks = [thought, {"type": "text", "text": f"{seen} thoughts"}]
    return claude_reply(body["model"]) | {"content": blocks, "role": "assistant"}


class Responses:
    def __init__(self):
        self.stored = {}

    def __call__(self, method, path, content):
        body = json.loads(content)
        given, previous = body["input"], body.get("previous_response_id")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if (previous and previous not in self.stored) or any(
            item["id"].partition("_")[2] not in self.stored for item in items if "id" in item
        ):
            return 400, {}, {"error": {"message": "not found"}}
        said = self.stored.get(previous, []) + [
            i["content"] for i in items if i.get("role") == "user"
        ]
        self.stored[id := f"resp_{uuid4().hex}"] = said
        text = [{"type": "output_text", "text": " ".join(said)}]
        message = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": text}
        response = {"id": id, "output": [{"type": "reasoning", "id": f"rs_{id}"}, message]}
        event = json.dumps({"type": "response.completed", "response": response})
        return 200, {"content-type": "text/event-stream"}, f"data: {event}\n\n".encode()


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(None) as server:
        for name in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.url)
            monkeypatch.setenv(f"{name}_API_KEY", "dummy")
        monkeypatch.setenv("no_proxy", "*")

        def keep(source, model):
            server.answer = model
            (tmp_path / "app.py").write_text(source)
            (tmp_path / "last").write_text("Old")
            cli("run", "app.py", check=True)
            cli("keep", "last", "--suite", "s", "--no-check", check=True)
            return unspool.load()

        yield keep


def changed_and_accepted(folder):
    """Gives the new answer, once the next eval is free."""
    (folder / "last").write_text("New")
    (case,) = unspool.evaluate("s", accept=True).cases
    again = unspool.evaluate("s")
    assert (case.result, again.cases[0].result, again.totals.live_calls) == ("changed", "same", 0)
    return case.trials[0].answer


def test_only_the_thinking_that_a_fork_made_stale_is_left_out(kept, tmp_path):
    run = kept(THINKS, thinking_claude)
    (tmp_path / "edit.json").write_text('{"system": "Be brief."}')
    for row, left in (("1", 1), ("2", 0), ("3", 0)):
        said = cli("replay", run.id, "--edit", f"{row}=@edit.json")
        assert said.stdout == f"{left} thoughts\n", said.stderr
    assert cli("replay", run.id, "--model", "claude-x").stdout == "2 thoughts\n"
    assert changed_and_accepted(tmp_path) == "0 thoughts"


def test_a_forgotten_response_is_spelled_out(kept, tmp_path):
    run = kept(CONTINUES, provider := Responses())
    provider.stored.clear()
    (tmp_path / "edit.json").write_text('[{"role": "user", "content": "2"}]')
    assert cli("replay", run.id, "--edit", "2=@edit.json").stdout == "One 2 Old Four\n"
    assert changed_and_accepted(tmp_path) == "One Two New Four"
    assert cli("replay", "evals/s/one.jsonl").returncode == 0


def test_forgotten_items_are_spelled_out_too(kept, tmp_path):
    kept(REPEATS, provider := Responses())
    provider.stored.clear()
    assert changed_and_accepted(tmp_path) == "One Two New Four"


def test_a_response_from_before_the_run_is_named(kept, tmp_path):
    (provider := Responses()).stored["resp_old"] = []
    kept(CONTINUES.replace("(), {}", "(), {'previous_response_id': 'resp_old'}"), provider)
    provider.stored.clear()
    (tmp_path / "last").write_text("New")
    (case,) = unspool.evaluate("s").cases
    assert case.result == "error" and "resp_old, which is older than" in case.reasons[0]
