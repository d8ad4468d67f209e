import pytest
from run_files import RunFile
from traces import calls, read, says, user

import unspool
from unspool.analysis.signals import find_hints, find_signals, invented_id
from unspool.analysis.tool_results import error_in

SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}},
    "required": ["order_id"],
}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
ORDER = {"order_id": "A-1042"}


def rules_in(*messages):
    run = read({"messages": [user("Where is order A-1042?"), *messages], "tools": TOOLS})
    return [signal.rule for signal in find_signals(run)]


@pytest.mark.parametrize(
    ("messages", "rules"),
    [
        ([*calls("look", ORDER, "shipped"), says("It has shipped.")], []),
        ([*calls("look", ORDER, '{"error": "down"}'), says("Sorry, I cannot.")], ["tool_error"]),
        ([*calls("look", ORDER, "Error: down"), says("All done!")], ["tool_error"]),
        (calls("look", ORDER, "pending") * 3, ["repeated_call"]),
        (
            [
                *calls("look", ORDER, "10%"),
                *calls("look", ORDER, "60%"),
                *calls("look", ORDER, "ready"),
            ],
            [],
        ),
        (calls("peek", ORDER, "Error: no such tool"), ["unknown_tool"]),
        (calls("look", {"order_id": 1042}, "Error: not text"), ["bad_arguments"]),
        (calls("look", {"order_id": 1042}, "shipped"), ["bad_arguments"]),
        (calls("look", '{"order_id": ', "shipped"), ["bad_arguments"]),
        (calls("look", {"order_id": "B-7731"}, "shipped"), ["invented_id"]),
        ([*calls("look", ORDER, "see B-7731"), *calls("look", {"order_id": "B-7731"}, "ok")], []),
        ([says("It has", finish_reason="length")], ["cut_off_reply"]),
        ([says(None, refusal="I will not.")], ["refusal"]),
        ([says("")], ["empty_reply"]),
    ],
)
def test_what_a_conversation_signals(messages, rules):
    assert rules_in(*messages) == rules


@pytest.mark.parametrize(
    ("kind", "data", "rules"),
    [
        ("route", {"to": "billing", "confidence": 0.4}, ["low_confidence_route"]),
        ("route", {"to": "billing", "confidence": 0.9}, []),
        ("context", {"query": "returns", "items": []}, ["empty_retrieval"]),
        ("retry", {"attempt": 1, "status": 429}, ["retry"]),
        ("validation", {"ok": False, "error": "no total"}, ["failed_validation"]),
        ("validation", {"ok": True}, []),
        ("route", {"to": {"odd": 1}, "confidence": "high", "candidates": 3}, []),
    ],
)
def test_what_a_note_signals(store, kind, data, rules):
    run = RunFile(store)
    step = run.start("step", "triage")
    run.note(step, kind, **data)
    run.end(step)
    assert [signal.rule for signal in unspool.explain(run.finish().path).signals] == rules


@pytest.mark.parametrize(("moves", "rules"), [("ABA", []), ("ABAB", ["handoff_loop"])])
def test_handing_back_once_is_fine_and_going_round_is_not(store, moves, rules):
    run = RunFile(store)
    for at in range(1, len(moves)):
        run.end(run.start("handoff", "handoff", at, **{"from": moves[at - 1], "to": moves[at]}))
    assert [signal.rule for signal in unspool.explain(run.finish().path).signals] == rules


def test_findings_about_time_and_cost_are_hints_and_no_signals(store):
    run = RunFile(store)
    run.model(["a"], "b", usage={"input_tokens": 2000, "cached_tokens": 1500})
    run.tool("crawl", took=60)
    run.model(["a", "b", "c"], "d", usage={"input_tokens": 30_000, "cached_tokens": 0})
    found = unspool.load(run.finish().path)
    assert find_signals(found) == []
    assert {hint.rule for hint in find_hints(found)} == {
        "cache_lost",
        "context_growth",
        "dominant_span",
    }


@pytest.mark.parametrize(
    "result",
    [
        "Error: no seat",
        "SQL Error: no such table",
        "ValueError: bad",
        "Unable to connect to the database",
        "Failed to send the e-mail",
        "Permission denied: /home/me/notes",
        "An error occurred while running the tool. Please try again.",
        {"ok": False},
        '{"status": 503}',
        {"status": 503, "message": "the link service is unavailable"},
        {"id": "T-1", "error": "ticket not found"},
        {"error": "unknown city", "cities": ["Oslo", "Lima"]},
        {"status": "error", "error_message": "no such order"},
        {"order": 7, "amount": 3, "card": "visa", "success": False},
        {"results": [], "error": "timed out", "request_id": "r1"},
        "Error: the build failed\n  at compile (build.js:3)\n  at main (build.js:9)",
    ],
)
def test_a_result_that_states_an_error(result):
    assert error_in(result)


@pytest.mark.parametrize(
    "result",
    [
        "Error rates fell",
        "Standard Error: 0.4",
        "Errors: 0",
        "Unable to log in",
        "Unable to log in since the update. I reset my password twice.",
        "Failed to receive my order",
        "Error when I try to pay",
        "Access denied on the billing page, can you help?",
        {"error": None},
        {"error": "No error"},
        {"error": {"code": 0, "message": "OK"}, "data": [1]},
        {"status": "failed", "id": 7},
        {"id": "T-1", "title": "Login broken", "error": "customer sees 500 on login"},
        {"job": "nightly", "status": "failed", "error": "out of memory"},
        {"url": "/old-page", "status": 404, "checked": True},
        "ERROR: disk full on db-2\nERROR: disk full on db-3",
        "ERROR: disk full\n2026-07-01T09:00:00Z INFO retrying",
    ],
)
def test_a_result_that_only_speaks_of_errors(result):
    assert error_in(result) is None


def test_one_rule_gives_at_most_a_hundred_signals(store):
    run = RunFile(store)
    for number in range(101):
        run.tool(f"t{number}", error="down")
    assert len(find_signals(unspool.load(run.finish().id))) == 100


def test_only_so_many_unfamiliar_ids_are_looked_up(monkeypatch):
    monkeypatch.setattr(invented_id, "MOST_WHOLE_PROMPTS", 2)
    turns = [turn for n in range(3) for turn in calls("look", {"order_id": f"B-77{n}"}, "none")]
    assert rules_in(*turns) == ["invented_id"] * 2


def test_one_fault_is_one_signal(recorded):
    (signal,) = find_signals(recorded("pydantic_retry").run)
    assert signal.rule == "failed_validation" and "retry" in signal.evidence["also"]
