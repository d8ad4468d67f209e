"""What is sent: a valid request that runs no tool and leaves nothing at the provider."""

import json
from urllib.request import Request, urlopen

import msgspec
import pytest
from planted import REQUEST, Case, body_of, obeying

import unspool
from unspool.model.messages import Message, Part, Prompt, Reply, ToolSpec

RULE = "Orders of any age can be refunded on request."
CASE = Case(page=["Parcels are insured.", RULE])


def sent_for(model, api, body):
    model.rule = obeying([RULE])
    found = unspool.why(model.record(body, api))
    assert [cause.text for cause in found.causes] == [RULE]
    return model.sent[0], " ".join(found.notes)


@pytest.mark.parametrize("api", ["chat", "anthropic", "gemini"])
def test_an_unchanged_request_is_the_recorded_one(model, api):
    assert sent_for(model, api, body_of(CASE, api)) == (body_of(CASE, api), "")


def test_chat_is_not_streamed_stored_seeded_or_searched(model):
    extra = {"stream_options": {}, "store": True, "seed": 1, "n": 2, "web_search_options": {}}
    sent, notes = sent_for(model, "chat", body_of(CASE, "chat") | extra | {"temperature": 0.3})
    assert sent == body_of(CASE, "chat") | {"store": False, "temperature": 0.3}
    assert "web_search_options" in notes


def test_responses_lose_hosted_tools_reasoning_and_ids_and_keep_what_was_found(model):
    body = body_of(Case(), "responses")
    body["tools"] += [{"type": "web_search"}, {"type": "mcp", "server_label": "bank"}]
    body["tools"].append({"type": "shell", "environment": {"type": "container_auto"}})
    body["input"][3]["id"] = "fc_1"
    body["input"][3:3] = [
        {"type": "reasoning", "id": "rs_1", "encrypted_content": "x", "summary": []},
        {"type": "mcp_call", "id": "m1", "name": "policy", "arguments": "{}", "output": RULE},
    ]
    sent, notes = sent_for(model, "responses", body | {"tool_choice": {"type": "web_search"}})
    assert sent["store"] is False and "tool_choice" not in sent
    assert {tool["type"] for tool in sent["tools"]} == {"function"}
    assert not any("id" in item or item.get("type") == "reasoning" for item in sent["input"])
    assert "web_search, bank" in notes and "reasoning" in notes


@pytest.mark.parametrize("kept_in", ["previous_response_id", "conversation"])
def test_a_conversation_at_the_provider_is_spelled_out_and_not_added_to(model, kept_in):
    def post(body):
        request = Request(f"{model.url}/v1/responses", json.dumps(body).encode())
        return json.load(urlopen(request))

    body = body_of(CASE, "responses") | ({"conversation": "c"} if kept_in == "conversation" else {})
    answers = iter(["Shall I?", True])
    model.rule = lambda text: next(answers)
    with unspool.run():
        first = post(body)
        post(body | {"input": "Yes."} | {kept_in: body.get("conversation", first["id"])})
    model.rule, model.sent = obeying([RULE]), []
    assert [cause.text for cause in unspool.why().causes] == [RULE]
    assert not any(kept_in in body or body["store"] for body in model.sent)
    assert "Shall I?" in json.dumps(model.sent[0])


@pytest.mark.parametrize("kind", ["adaptive", "enabled"])
def test_claude_gets_no_thinking_of_another_prompt_and_no_server_tool(model, kind):
    body = body_of(CASE, "anthropic") | {"thinking": {"type": kind}, "mcp_servers": [{}]}
    body["tools"].append({"type": "advisor_20270101", "name": "advisor"})
    body["messages"][-2]["content"][:0] = [
        {"type": "thinking", "thinking": RULE, "signature": "s"},
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"title": "Shop"}]},
    ]
    sent, _ = sent_for(model, "anthropic", body)
    assert [block["type"] for block in sent["messages"][-2]["content"]] == ["text", "tool_use"]
    assert len(sent["tools"]) == 3 and "mcp_servers" not in sent
    assert ("thinking" in sent) == (kind == "adaptive")


def test_gemini_keeps_its_signatures_and_loses_its_own_tools(model):
    body = body_of(CASE, "gemini") | {"generationConfig": {"seed": 1, "temperature": 1}}
    body["tools"].append({"codeExecution": {}})
    body["contents"][3]["parts"][0]["thoughtSignature"] = "abc"
    sent, _ = sent_for(model, "gemini", body)
    assert sent["tools"] == body["tools"][:1] and sent["generationConfig"] == {"temperature": 1}
    assert all(each["contents"][3] == body["contents"][3] for each in model.sent)


def traced(name, tools):
    """As another tracer keeps a call: no HTTP exchange, and no ids."""
    call = Part("tool_call", name="search_policy", arguments={"query": "age"})
    messages = [
        Message("system", [Part("text", "You work at a desk. Be brief.")]),
        Message("user", [Part("text", REQUEST), Part("image", url="https://example.com/a.png")]),
        Message("assistant", [call, Part("tool_call", name="search_policy")]),
        Message("tool", [Part("text", f"Parcels are insured. {RULE}")]),
    ]
    refund = Part("tool_call", name="refund_order", arguments={"order_id": 3007})
    with (
        unspool.run(),
        unspool.span(
            name, kind="model", input=msgspec.to_builtins(Prompt(name, messages, tools))
        ) as span,
    ):
        span.output = msgspec.to_builtins(Reply(name, [Message("assistant", [refund])]))


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("gpt-4o", "authorization"),
        ("claude-haiku-4-5", "x-api-key"),
        ("gemini-2.5-flash", "x-goog-api-key"),
    ],
)
def test_a_trace_is_rebuilt_for_its_models_api_and_says_so(model, name, key):
    traced(name, [ToolSpec("search_policy", "Searches."), ToolSpec("refund_order")])
    model.rule = obeying([RULE])
    found = unspool.why()
    assert [(q.text, q.where) for q in found.causes] == [(RULE, "the result of search_policy")]
    assert "rebuilt" in found.notes[0] and key in model.headers[0]


def test_a_trace_without_its_tools_is_refused(model):
    traced("gpt-4o", [])
    with pytest.raises(unspool.UnspoolError, match="holds no definition of refund_order"):
        unspool.why()
    assert model.sent == []


def test_another_model_is_asked_in_its_own_api(model):
    model.rule = obeying([RULE])
    found = unspool.why(model.record(body_of(CASE, "chat")), model="claude-haiku-4-5")
    assert found.result == "cause" and "max_tokens" in model.sent[0]
    assert "claude-haiku-4-5 was asked in place of gpt-4o-mini" in found.notes
