"""A file of each format version, as a release recorded it. These files never change."""

import importlib

from support import ROOT, outline

import unspool

FIXTURES = ROOT / "tests" / "fixtures"


def test_format_1_opens_whole():
    run = unspool.load(FIXTURES / "format-1.jsonl")
    assert outline(run) == [
        "agent shop warning",
        "  step kettle ok",
        "    tool check_stock ok",
        "    model gpt-4o-mini-2024-07-18 ok",
        "  step teapot warning",
        "    tool check_stock failed",
        "    model gpt-4o-mini-2024-07-18 ok",
    ]
    assert run.spans[2].output == {"item": "kettle", "checked": "2020-01-02"}
    streamed = run.spans[-1].call
    assert streamed.reply.text == "Reply to: no such item for [REDACTED:email]"
    assert [message.role for message in streamed.prompt.messages] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert (run.groups, run.problems) == (["g"], [])


def test_format_1_replays(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURES)
    program = importlib.import_module("format_program")
    with unspool.replay(FIXTURES / "format-1.jsonl") as receipt:
        assert program.shop() == "Reply to: no such item for [REDACTED:email]"
    assert (receipt.faithful, receipt.model_calls_served, receipt.tool_calls_served) == (True, 2, 2)
