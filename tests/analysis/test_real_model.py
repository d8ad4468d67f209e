"""Diff and explain on recordings of a real model, whose ids, times and words nobody scripted."""

from support import ROOT

import unspool

FIRST, AGAIN, DOWN = (
    ROOT / "tests" / "fixtures" / "real_model" / f"{name}.jsonl"
    for name in ("first", "again", "down")
)


def test_two_runs_that_did_the_same_are_the_same():
    found = unspool.diff(FIRST, AGAIN)
    assert (found.same, found.matched) == (True, 7)


def test_a_run_whose_tool_was_down_parts_there():
    changes = unspool.diff(FIRST, DOWN).changes
    assert [(c.what, c.a.name) for c in changes] == [("error", "get_weather"), ("reply", "smollm2")]


def test_only_the_run_whose_tool_was_down_has_a_signal():
    healthy, troubled = unspool.explain(FIRST), unspool.explain(DOWN)
    assert (healthy.signals, healthy.severity) == ([], "ok")
    assert [signal.rule for signal in troubled.signals] == ["tool_error"]
    assert "the weather service did not answer (forecast.py:18)" in troubled.verdict
