"""What particular frameworks and exports do that the conventions do not lead one to expect."""

import json

import pytest
from support import outline
from traces import (
    TRACE,
    calls,
    langfuse,
    langsmith,
    operation,
    pairs,
    read,
    request,
    says,
    span,
    user,
    yggdrasil,
)

import unspool
from unspool.importers.detection import read_runs
from unspool.model.errors import FormatError

CHAT = operation("chat", request__model="gpt-4.1")


def tokens(run):
    return run.totals.input_tokens, run.totals.cached_tokens, run.totals.output_tokens


def said(run):
    call = run.spans[0].call
    return [message.text for message in call.prompt.messages], call.reply.text


def test_a_model_name_on_every_span_makes_none_of_them_a_call():
    stamp = {"gen_ai.agent.name": "coder", "gen_ai.request.model": "claude-haiku-4-5"}
    counts = {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 900}
    run = read(
        request(
            span(1, "claude_code.interaction", None, stamp | {"span.type": "interaction"}, took=9),
            span(2, "claude_code.llm_request", 1, stamp | {"span.type": "llm_request"} | counts),
            span(3, "claude_code.tool", 1, stamp | {"span.type": "tool", "tool_name": "Bash"}),
            span(4, "waiting", 3, stamp),
        )
    )
    assert [line.strip() for line in outline(run)] == [
        *("agent coder ok", "model claude-haiku-4-5 ok", "tool Bash ok", "custom waiting ok")
    ]
    assert tokens(run) == (910, 900, 5)


def test_a_span_that_merges_parallel_calls_and_a_handoff_are_no_tool_calls():
    handoff = operation("agent_handoff", handoff__from_agent="a", handoff__to_agent="b")
    run = read(
        request(
            span(1, "execute_tool look", None, operation("execute_tool", tool__name="look")),
            span(2, "merged", None, operation("execute_tool", tool__name="(merged tools)")),
            span(3, "agent_handoff", None, handoff),
        )
    )
    assert (run.totals.tool_calls, run.totals.handoffs) == (1, 1)
    assert [(route.source, route.next) for route in unspool.explain(run).routes] == [("a", "b")]


def test_an_error_with_no_message_is_quoted_from_the_result():
    tool = operation("execute_tool", tool__name="look", tool__call__result='{"error": "no XYZ"}')
    failed = span(2, "look", 1, tool | {"error.type": "TOOL_ERROR"}, error="TOOL_ERROR")
    run = read(request(span(1, "a", None, operation("invoke_agent"), took=5), failed))
    assert "tool look (#2) failed with no XYZ" in unspool.explain(run).verdict


def test_messages_may_be_log_records_in_the_same_file():
    def log(name, **body):
        fields = {"eventName": name, "body": {"kvlistValue": {"values": pairs(body)}}}
        return {"traceId": TRACE, "spanId": f"{1:016x}", **fields}

    logs = [log("gen_ai.user.message", content="hi"), log("gen_ai.choice", content="bye")]
    lines = [request(span(1, "chat", None, CHAT))]
    lines.append({"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]})
    assert said(read("\n".join(map(json.dumps, lines)).encode())) == (["hi"], "bye")


def test_messages_may_be_events_in_one_attribute():
    events = [
        {"event.name": "gen_ai.user.message", **user("hi")},
        {"event.name": "gen_ai.choice", "message": says("bye")},
    ]
    run = read(request(span(1, "chat", None, CHAT | {"events": json.dumps(events)})))
    assert said(run) == (["hi"], "bye")


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 10, "input_cache_read": 90, "output": 5, "total": 105},
        {"prompt_tokens": 100, "completion_tokens": 5}
        | {"prompt_tokens_details": {"cached_tokens": 90}},
    ],
)
def test_the_spans_of_langfuses_sdk_have_their_usage(usage):
    fields = {"type": "generation", "usage_details": json.dumps(usage)}
    attributes = {f"langfuse.observation.{key}": value for key, value in fields.items()}
    assert tokens(read(request(span(1, "ask", None, attributes)))) == (100, 90, 5)


def test_an_older_langfuse_generation_has_only_sums_and_a_lone_choice():
    texts = {"input": [user("hi")], "output": {"index": 0, "message": says("bye")}}
    run = read(langfuse({"type": "GENERATION", "promptTokens": 7, "completionTokens": 2} | texts))
    assert (said(run), tokens(run)) == ((["hi"], "bye"), (7, None, 2))


def test_langsmiths_command_line_groups_usage_cost_and_metadata():
    fields = {"token_usage": {"prompt_tokens": 7, "completion_tokens": 2}}
    fields |= {"costs": {"total_cost": "0.5"}, "custom_metadata": {"ls_model_name": "mine"}}
    run = read(langsmith({"run_type": "llm", **fields}))
    assert (run.spans[0].name, tokens(run), run.totals.cost_usd) == ("mine", (7, None, 2), 0.5)


def test_phoenixs_list_of_spans_keeps_the_kind_apart():
    fields = {"name": "look", "context": {"trace_id": TRACE, "span_id": "ab" * 8}}
    fields |= {"span_kind": "TOOL", "parent_id": None, "start_time": "2026-01-31T12:00:00Z"}
    assert outline(read({"data": [fields | {"status_code": "ERROR"}]})) == ["tool look failed"]


def test_conversations_may_be_listed_in_a_result_file():
    results = {"seed": 1, "simulations": [{"messages": [user(t), says("ok")]} for t in "ab"]}
    runs = read_runs(json.dumps(results).encode(), "results.json")
    assert [run.spans[0].input for run in runs] == ["a", "b"]


@pytest.mark.parametrize(
    ("result", "rules", "outcome"), [("Error: down", ["tool_error"], "failed"), ("up", [], "ran")]
)
def test_a_tool_with_no_span_is_judged_by_the_next_prompt(result, rules, outcome):
    asking, answer = calls("look", {}, result)

    def chat(number, prompt, reply):
        texts = {"input__messages": json.dumps(prompt), "output__messages": json.dumps([reply])}
        return span(number, "chat", None, operation("chat", **texts))

    turns = chat(1, [user("hi")], asking), chat(2, [user("hi"), asking, answer], says("So."))
    found = unspool.explain(read(request(*turns)), "look")
    assert [signal.rule for signal in found.signals] == rules
    assert found.expected_tool.outcome == outcome


def test_strands_tells_of_a_failed_tool_in_an_attribute_and_names_turns_by_id():
    agent = operation("invoke_agent", agent__name="a", agent__tools='["look", "pay"]')
    tool = operation("execute_tool", tool__name="look", tool__status="error")
    result = ("gen_ai.choice", {"message": '[{"text": "no such word"}]'})
    run = read(
        request(
            span(1, "invoke_agent a", None, agent, took=9),
            span(2, "Cycle 926c79df", 1, {"event_loop.cycle_id": "926c79df"}, took=5),
            span(3, "execute_tool look", 2, tool, events=[result]),
        )
    )
    assert outline(run) == ["agent a warning", "  step turn warning", "    tool look failed"]
    found = unspool.explain(run, "pay")
    assert "no such word" in found.verdict
    assert found.expected_tool.outcome == "not_asked_for"


def test_openllmetry_wraps_a_tools_arguments_and_result():
    given = {"input_str": "{'n': 1}", "tags": [], "inputs": {"n": 1}, "kwargs": {}}
    texts = {"input": json.dumps(given), "output": json.dumps({"output": "two", "kwargs": {}})}
    attributes = {f"traceloop.entity.{key}": text for key, text in texts.items()}
    (tool,) = read(
        request(span(1, "look", None, {"traceloop.span.kind": "tool"} | attributes))
    ).spans
    assert (tool.input, tool.output) == ({"n": 1}, "two")


def test_counts_may_be_text_and_yggdrasils_have_a_limit():
    outputs = {"usage_metadata": {"input_tokens": "7", "output_tokens": "2"}}
    assert tokens(read(langsmith({"run_type": "llm", "outputs": outputs}))) == (7, None, 2)
    for stated, counted in (("3", 3), (10**9, 1000)):
        events = ("agent_start", "A", None, {}), ("agent_end", "A", 0, {"iterations": stated})
        assert read(yggdrasil(*events)).totals.model_calls == counted


def test_a_role_is_read_as_people_write_it_or_named_if_it_is_not_known():
    turns = [{"role": role, "content": "x"} for role in ("Customer", "Assistant:", "user", "AGENT")]
    assert read(turns).totals.model_calls == 2
    with pytest.raises(FormatError, match="the role `ada` is not known"):
        read([user("hi"), {"role": "Ada", "content": "bye"}])
