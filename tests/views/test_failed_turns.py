"""A turn of a chat that failed is shown as that turn, whatever becomes of the history."""

from contextlib import suppress

import anthropic
import openai
import pytest
from canned import chat_reply, serving

import unspool
from unspool.views.inspector.chat import turns

TEXT = {"type": "output_text", "text": "Fine.", "annotations": []}
REPLIES = {
    "/chat/completions": chat_reply(),
    "/responses": {
        "id": "r1",
        "status": "completed",
        "output": [{"type": "message", "role": "assistant", "content": [TEXT]}],
    },
    "/v1/messages": {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "Fine."}],
        "stop_reason": "end_turn",
    },
}


class Desk:
    """A plain client's history loop. The server refuses a call while `refuses` is set."""

    def __init__(self, api):
        self.api, self.url, self.refuses, self.history = api, "", False, []

    def answer(self, method, path, body):
        refusal = {"type": "error", "error": {"type": "invalid_request", "message": "rejected"}}
        return (400, {}, refusal) if self.refuses else REPLIES[path]

    def call(self, messages, system="Help.", *, fails=False):
        self.refuses, options = fails, {"base_url": self.url, "api_key": "k", "max_retries": 0}
        with suppress(openai.APIError, anthropic.APIError):
            if self.api == "anthropic":
                create = anthropic.Anthropic(**options).messages.create
                create(model="claude", max_tokens=9, system=system, messages=messages)
            elif self.api == "responses":
                create = openai.OpenAI(**options).responses.create
                create(model="gpt-4o-mini", instructions=system, input=messages)
            else:
                create = openai.OpenAI(**options).chat.completions.create
                create(model="gpt-4o-mini", messages=[said("system", system), *messages])

    def say(self, text, *, fails=False, keeps=False):
        self.call([*self.history, said("user", text)], fails=fails)
        if keeps or not fails:
            self.history += [said("user", text), *([] if fails else [said("assistant", "Fine.")])]


def said(role, text):
    return {"role": role, "content": text}


@pytest.fixture(params=["chat", "responses", "anthropic"])
def outcomes(request, store):
    def record(program):
        desk = Desk(request.param)
        with serving(desk.answer) as server, unspool.run(group="g") as recording:
            desk.url = server.url
            program(desk)
        found = turns(unspool.load(recording.id), "g")
        assert all(bool(turn["error"]) == (turn["status"] == "failed") for turn in found)
        assert all((turn["reply"] is None) == (turn["status"] == "failed") for turn in found)
        return [(turn["user"], turn["status"]) for turn in found]

    return record


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("failing", ["A", "B", "D", "BC"])
def test_a_failed_turn_is_kept_and_no_other_is_blamed(outcomes, failing, keeps):
    found = outcomes(lambda desk: [desk.say(t, fails=t in failing, keeps=keeps) for t in "ABCD"])
    assert found == [(text, "failed" if text in failing else "ok") for text in "ABCD"]


def test_a_turn_that_is_tried_again_is_one_turn_with_a_warning(outcomes):
    found = outcomes(lambda desk: [desk.say(t, fails=n == 1) for n, t in enumerate("ABBC")])
    assert found == [("A", "ok"), ("B", "warning"), ("C", "ok")]


def test_a_message_that_quotes_the_failed_one_is_a_turn_of_its_own(outcomes):
    texts = ["Hello", "Refund it", 'I said: "Refund it"']
    found = outcomes(lambda desk: [desk.say(t, fails=t == texts[1]) for t in texts])
    assert found == list(zip(texts, ["ok", "failed", "ok"], strict=True))


@pytest.mark.parametrize("with_history", [False, True])
def test_a_call_for_a_title_that_fails_is_no_turn_and_fails_none(outcomes, with_history):
    def program(desk):
        desk.say("Hello")
        earlier = desk.history if with_history else []
        desk.call([*earlier, said("user", "Write a title.")], "Be brief.", fails=True)
        desk.say("Thanks")

    assert outcomes(program) == [("Hello", "warning"), ("Thanks", "ok")]


def test_nor_is_one_that_follows_a_failed_turn(outcomes):
    def program(desk):
        desk.say("Hello")
        desk.say("Refund it", fails=True)
        desk.call([said("user", "Write a title.")], "Be brief.")
        desk.say("Thanks")

    assert outcomes(program) == [("Hello", "ok"), ("Refund it", "failed"), ("Thanks", "ok")]
