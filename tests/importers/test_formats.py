"""What each format and dialect means, on small traces."""

import copy
import json
from dataclasses import asdict

import pytest
from fuzz import places
from hypothesis import given, settings
from hypothesis import strategies as st
from sessions import STORIES
from support import outline
from traces import (
    calls,
    langfuse,
    langsmith,
    operation,
    read,
    request,
    routekit,
    says,
    span,
    support_spans,
    user,
    yggdrasil,
)

import unspool
from unspool.analysis.graphs import run_graph
from unspool.analysis.load import from_bytes
from unspool.importers.detection import read_runs
from unspool.importers.run_bytes import run_bytes
from unspool.settings import Settings

ASKED = json.dumps([user("hi")])
PARTS = [{"type": "text", "content": "hi"}]
CALL = {"type": "tool_call", "id": "c", "name": "look", "arguments": {"n": 1}}
DIALECTS = {
    "genai": operation(
        "chat",
        response__model="m",
        usage__input_tokens=10,
        usage__output_tokens=2,
        input__messages=json.dumps([{"role": "user", "parts": PARTS}]),
        output__messages=json.dumps([{"role": "assistant", "parts": [CALL]}]),
    ),
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.model_name": "m",
        "llm.token_count.prompt": 10,
        "llm.token_count.completion": 2,
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "hi",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "look",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"n": 1}',
    },
    "openllmetry": {
        "llm.request.type": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.usage.prompt_tokens": "10",
        "gen_ai.usage.completion_tokens": "2",
        "gen_ai.prompt.0.content": "hi",
        "gen_ai.prompt.prompt_filter_results": "[]",
        "gen_ai.completion.0.tool_calls.0.name": "look",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"n": 1}',
    },
    "vercel": {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.model.id": "m",
        "ai.usage.promptTokens": 10,
        "ai.usage.completionTokens": 2,
        "ai.prompt.messages": ASKED,
        "ai.response.toolCalls": '[{"toolName": "look", "args": "{\\"n\\": 1}"}]',
    },
}
LANGFUSE = langfuse(
    {"type": "SPAN"},
    {"type": "GENERATION", "model": "m", "input": ASKED, "output": says("yes")}
    | {"usageDetails": {"input": 100, "input_cached_tokens": 900, "output": 5, "total": 1005}},
    {"type": "RETRIEVER", "input": "returns", "output": [{"page_content": "30 days"}]},
    {"type": "TOOL", "level": "ERROR", "statusMessage": "KeyError: 'id'"},
)
LANGSMITH = langsmith(
    {"run_type": "chain", "prompt_tokens": 10, "session_id": "project"}
    | {"extra": {"metadata": {"thread_id": "t"}}},
    {"run_type": "llm", "prompt_tokens": 10, "completion_tokens": 2, "total_cost": "0.5"},
    {"run_type": "tool", "inputs": {"input": "{'n': 1}"}, "outputs": {"output": 3}},
)
ROUTEKIT = routekit(
    ("run_started", {"trace_id": "t", "agent": "support"}),
    ("step_started", {"step_id": "1", "step_type": "model_call", "input_data": {"messages": []}}),
    ("model_called", {"model": "m", "response": {"usage": {"prompt_tokens": 10}}}),
    ("model_called", {"step_id": "1", "response": {"usage": {"prompt_tokens": 10}}}),
    ("step_completed", {"step_id": "1"}),
    (
        "step_started",
        {"step_id": "2", "step_type": "tool_call", "input_data": {"tool_name": "pay"}},
    ),
    ("error", {"step_id": "2", "error": "down", "error_type": "ToolError"}),
    ("error", {"error": "down", "error_type": "ToolError"}),
)
YGGDRASIL = yggdrasil(
    ("hop", "Triage", None, {"hop": 1}),
    ("agent_start", "Triage", 0, {"query": "hi", "tools": ["look"]}),
    (
        "context_inject",
        "Triage",
        1,
        {"selected_contexts": [{"name": "Policy", "path": ["triage"]}]},
    ),
    ("agent_end", "Triage", 1, {"full_response": "billing", "iterations": 1}),
    (
        "routing",
        "Triage",
        0,
        {"intent": "pay", "next_node_id": "sub", "confidence": 0.3, "mode": "llm"},
    ),
    ("hop", "Sub", None, {"hop": 2}),
    ("subgraph_enter", "Sub", 5, {}),
    (
        "tool_result",
        "Pay",
        6,
        {"tool_name": "pay", "output_summary": "{'ok': True}", "success": True},
    ),
    ("subgraph_exit", "Sub", 6, {"summary": "paid"}),
    ("hop", "Review", None, {"hop": 3}),
    ("approval_task", "Review", 9, {"task_id": "k"}),
    ("pause", "Review", None, {"reason": "approval_wait", "token": "p", "waiting_for": "Approve?"}),
)
CONSOLE_SPAN = {
    "name": "look",
    "context": {"trace_id": "0x" + "ab" * 16, "span_id": "0x" + "cd" * 8},
    "start_time": "2026-01-31T12:00:00.000000Z",
    "end_time": "2026-01-31T12:00:01.500000Z",
    "status": {"status_code": "ERROR", "description": "OSError: full"},
    "attributes": {"gen_ai.tool.name": "look"},
}
JAEGER_SPAN = {"spanID": "a1", "operationName": "GET", "startTime": 1771237534577907, "duration": 9}
JAEGER = {
    "data": [
        {"traceID": "b2", "spans": [JAEGER_SPAN | {"tags": [{"key": "error", "value": True}]}]}
    ]
}


def one(attributes, **options):
    return read(request(span(1, "s", None, attributes, **options))).spans[0]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_call_and_keeps_what_it_does_not_know(dialect):
    found = one({**DIALECTS[dialect], "team.name": "shop", "private": True})
    call, (asked,) = found.call, found.call.reply.tool_calls
    assert (found.name, call.usage.input_tokens, call.usage.output_tokens) == ("m", 10, 2)
    assert [(m.role, m.text) for m in call.prompt.messages] == [("user", "hi")]
    assert (asked.name, asked.arguments) == ("look", {"n": 1})
    assert (found.attrs["team.name"], found.attrs["attribute.private"]) == ("shop", True)


def test_messages_may_be_events_and_numbered_ones_are_sorted_as_numbers():
    events = [("gen_ai.user.message", {"content": "hi"}), ("gen_ai.choice", {"message": "yes"})]
    call = one(operation("chat"), events=events).call
    assert (call.prompt.messages[0].text, call.reply.text) == ("hi", "yes")
    numbered = dict(sorted((f"gen_ai.prompt.{n}.content", str(n)) for n in range(12)))
    assert [m.text for m in one(operation("chat") | numbered).call.prompt.messages][9:] == [
        "9",
        "10",
        "11",
    ]


@pytest.mark.parametrize("stated_input", [1000, 50])
def test_the_cache_counts_once_whether_or_not_the_input_includes_it(stated_input):
    attributes = operation(
        "chat",
        request__model="claude-sonnet-4-5",
        provider__name="anthropic",
        usage__input_tokens=stated_input,
        usage__output_tokens=100,
        usage__cache_read__input_tokens=900,
        usage__cache_creation__input_tokens=50,
    )
    call = one(attributes).call
    assert (call.usage.input_tokens, call.cost_usd) == (1000, pytest.approx(0.0021075))


def test_a_wrapper_is_no_call_but_a_call_above_a_sub_agent_is():
    chat = operation("chat", usage__input_tokens=10)
    tool = span(3, "t", 1, operation("execute_tool"))
    assert read(request(span(1, "a", None, chat), span(2, "b", 1, chat))).totals.input_tokens == 10
    assert (
        read(request(span(1, "a", None, chat), tool, span(4, "c", 3, chat))).totals.input_tokens
        == 20
    )


def test_an_interrupt_is_a_pause_and_no_error():
    raised = [
        (
            "exception",
            {"exception.type": "langgraph.errors.GraphInterrupt", "exception.message": "ok?"},
        )
    ]
    run = read(request(span(1, "ask", error="GraphInterrupt", events=raised)))
    assert (run.status, run.spans[0].error) == ("paused", None)
    assert "ok?" in unspool.explain(run).verdict
    assert (
        read(langsmith({"run_type": "chain", "error": "GraphInterrupt(('ok?',))"})).status
        == "paused"
    )


def test_an_agent_that_failed_fails_the_run_though_its_parent_is_elsewhere():
    assert read(request(span(1, "a", 9, operation("invoke_agent"), error="no"))).status == "failed"


def test_console_output_of_the_python_sdk_and_jaeger():
    (tool,) = read(json.dumps(CONSOLE_SPAN, indent=4).encode() * 2).spans
    assert (tool.id, tool.duration_s, str(tool.error)) == ("cd" * 8, 1.5, "OSError: full")
    (get,) = read(JAEGER).spans
    assert (get.status, get.duration_s) == ("failed", 0.000009)


def test_langfuse():
    run = read(LANGFUSE)
    assert (run.name, run.groups, run.totals.input_tokens, run.totals.cached_tokens) == (
        "chat",
        ["s1"],
        1000,
        900,
    )
    assert run.spans[2].notes[0].data["items"] == [{"rank": 1, "content": "30 days"}]
    assert str(run.spans[3].error) == "KeyError: 'id'"


def test_langsmith():
    run = read(LANGSMITH)
    assert (run.groups, run.totals.input_tokens, run.totals.cost_usd) == (["t"], 10, 0.5)
    assert (run.spans[2].input, run.spans[2].output) == ({"n": 1}, 3)


def test_routekit():
    run = read(ROUTEKIT)
    assert outline(run) == ["agent support failed", "  model m ok", "  tool pay failed"]
    assert (run.totals.input_tokens, run.by_id[run.origin].name) == (10, "pay")
    assert read(ROUTEKIT[:6]).status == "interrupted"


def test_yggdrasil():
    run = read(YGGDRASIL)
    assert outline(run)[3:] == [
        "step Sub ok",
        "  workflow Sub ok",
        "    tool pay ok",
        "step Review paused",
    ]
    found = unspool.explain(run)
    assert (found.routes[0].next, found.routes[0].intent) == ("Sub", "pay")
    assert found.checks[3].answer == "Policy: rank 1, by Triage"
    assert [(p.kind, p.outcome) for p in found.pauses] == [
        ("approval", "waiting"),
        ("pause", "waiting"),
    ]


@pytest.mark.parametrize(
    "turns",
    [
        calls("look", {"n": 1}, "two"),
        [
            says([{"type": "tool_use", "id": "c", "name": "look", "input": {"n": 1}}]),
            user([{"type": "tool_result", "tool_use_id": "c", "content": "two"}]),
        ],
        [
            {"type": "function_call", "call_id": "c", "name": "look", "arguments": '{"n": 1}'},
            {"type": "function_call_output", "call_id": "c", "output": "two"},
        ],
        [
            {
                "type": "ai",
                "content": "",
                "tool_calls": [{"id": "c", "name": "look", "args": {"n": 1}}],
            },
            {"type": "tool", "tool_call_id": "c", "content": "two"},
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"n": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": "two"}}]},
        ],
    ],
    ids=["openai", "anthropic", "responses", "langchain", "gemini"],
)
def test_a_transcript_in_any_spelling(turns):
    run = read([user("hi"), *turns, says("bye")])
    assert [span.kind for span in run.spans] == ["agent", "model", "tool", "model"]
    assert (run.spans[2].name, run.spans[2].input, run.spans[2].output) == ("look", {"n": 1}, "two")


WHOLE = [
    *STORIES.values(),
    request(*support_spans(), *(span(6 + n, "m", 1, a) for n, a in enumerate(DIALECTS.values()))),
    *(LANGFUSE, LANGSMITH, ROUTEKIT, YGGDRASIL, [CONSOLE_SPAN], JAEGER),
    {"messages": [user("hi"), *calls("look", {}, "x"), says("bye")], "tools": [{"name": "look"}]},
]
JUNK = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    "x",
    "\ud83e",
    "[{}]",
    [],
    [[]],
    [None],
    {},
    {"$v": "1"},
    {"$t": "dict", "v": 3},
]


def survives(trace):
    """A damaged trace is refused in words, or gives runs that every reader takes."""
    try:
        runs = read_runs(json.dumps(trace).encode(), "t.json")
    except unspool.UnspoolError as error:
        return "t.json" in error.message
    for run in (from_bytes(run_bytes(run, Settings())) for run in runs):
        json.dumps([run.to_json(), asdict(unspool.explain(run)), asdict(run_graph(run))])
        if not unspool.diff(run, run).same or any("torn" in problem for problem in run.problems):
            return False
    return True


@settings(max_examples=400)
@given(st.sampled_from(WHOLE), st.randoms(use_true_random=False))
def test_no_damage_crashes_an_importer(whole, random):
    trace = copy.deepcopy(whole)
    for holder, key in random.sample(list(places(trace)), 3):
        holder[key] = copy.deepcopy(random.choice(JUNK))
    assert survives(trace)
