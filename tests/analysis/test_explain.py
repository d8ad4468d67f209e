import gc
import json
from dataclasses import asdict

import pytest
from run_files import RunFile, refund_run
from support import ROOT, cli
from traces import calls, read, says, user

import unspool

CASES = json.loads((ROOT / "tests/scenarios/cases.json").read_text())
# Where each scenario's trouble began, and the words of its error.
TROUBLE = {
    "agents_triage": ("tool", "refund_order", "ConnectionError: payment gateway is down"),
    "agents_guardrail_trip": ("guardrail", "no_passwords", "InputGuardrailTripwireTriggered"),
    "agents_nested": ("model", "gpt-4-32k", "The model gpt-4-32k does not exist."),
    "agents_stream_cut": ("model", "gpt-4o-mini", "peer closed connection"),
    "agents_max_turns": ("agent", "Jobs", "Max turns (4) exceeded"),
    "agents_hang": ("tool", "wait_for_export", "interrupted"),
    "langchain_tool_crash": ("tool", "word_length", "ValueError: not a word: r2d2"),
    "langgraph_flow": ("tool", "count_stock", "ConnectionError: warehouse did not answer"),
    "pydantic_retry": ("step", "turn 2", "Input should be a valid integer"),
    "openai_429": ("model", "gpt-4.1-mini", "Rate limit reached"),
    "anthropic_stream_cut": ("model", "claude-haiku-4-5", "peer closed connection"),
}


@pytest.mark.parametrize("case", [case for case in CASES if CASES[case]["status"] != "ok"])
def test_the_verdict_names_where_the_trouble_began_and_quotes_it(recorded, case):
    run, (kind, name, words) = recorded(case).run, TROUBLE[case]
    found = unspool.explain(run)
    span = run.by_id[found.span]
    assert span.kind == kind
    assert span.name.startswith(name)
    assert f"{kind} {span.name} (#{span.row})" in found.verdict
    assert words in found.verdict


@pytest.mark.parametrize("case", [case for case in CASES if CASES[case]["status"] == "ok"])
def test_a_healthy_scenario_has_no_signal(recorded, case):
    found = unspool.explain(recorded(case).run)
    assert (found.signals, found.span) == ([], None)
    assert "no sign of trouble" in found.verdict


def test_an_explanation_is_plain_data_with_six_checks_in_order(recorded):
    found = json.loads(json.dumps(asdict(unspool.explain(recorded("agents_triage").run))))
    answers = {check["key"]: check["answer"] for check in found["checks"]}
    assert list(answers) == ["agent", "tools", "context", "selection", "call", "route"]
    assert "Billing: lookup_order, refund_order" in answers["tools"]
    assert [(r["source"], r["next"], r["mode"]) for r in found["routes"]] == [
        ("Triage", "Billing", "handoff")
    ]
    assert [call["input"] for call in found["tool_calls"]] == [{"order_id": 1042}] * 2
    assert found["hops"][0]["summary"] == "handed off to Billing"


def test_context_and_approvals_are_told(recorded):
    flow = unspool.explain(recorded("langgraph_flow").run)
    assert flow.checks[2].answer == "returns.md"
    assert 'for "returns", rank 1' in flow.checks[3].answer
    pauses = unspool.explain(recorded("agents_approval").run).pauses
    assert ("approval", "cancel_order", "approved") in [
        (p.kind, p.reason, p.outcome) for p in pauses
    ]


@pytest.mark.parametrize(
    ("tool", "outcome"),
    [
        ("lookup_order", "ran"),
        ("refund_order", "failed"),
        ("transfer_to_support", "not_asked_for"),
        ("refund_orders", "never_offered"),
    ],
)
def test_what_became_of_an_expected_tool(recorded, tool, outcome):
    assert unspool.explain(recorded("agents_triage").run, tool).expected_tool.outcome == outcome


def test_a_transcript_that_lists_no_tools_does_not_claim_that_none_was_offered():
    run = read([user("hi"), *calls("look", {}, "fine"), says("done")])
    assert unspool.explain(run, "refund").expected_tool.outcome == "unknown"


def test_the_command_leads_with_the_verdict_and_ends_with_the_next_command(store):
    run = refund_run(store)
    lines = cli("explain", env=None).stdout.splitlines()
    assert lines[0].startswith("! The run finished, but tool issue_refund (#4)")
    assert "claimed success" in " ".join(" ".join(lines[:3]).split())
    assert lines[-1] == f"hint: to see #4 in full, run `unspool show {run.id[:8]} --span 4`"
    signal = json.loads(cli("explain", "--json").stdout)["signals"][0]
    assert (signal["rule"], signal["span"]) == ("tool_error", unspool.load().span(4).id)


def test_recorded_text_is_no_command_and_long_lists_are_folded(store):
    run = RunFile(store)
    for number in range(40):
        run.tool("[red]\x1b[2J", {"n": number}, error="\x1b]0;title\x07")
    run.finish()
    shown = cli("explain").stdout
    assert "\x1b" not in shown
    assert "[red]\\x1b[2J" in shown
    assert "24 rows hidden" in shown
    assert "hidden" not in cli("explain", "-v").stdout


def test_the_cycle_collector_is_on_again_also_after_an_error(store):
    with pytest.raises(unspool.UnspoolError):
        unspool.explain("last")
    assert gc.isenabled()
