import dataclasses
import json

import pytest
from run_files import RunFile, refund_run

import unspool
from unspool.catalog.samples import sample_run
from unspool.catalog.stats import Spread, summarise

pytestmark = pytest.mark.usefixtures("every_catalog")


def test_percentiles_and_error_rates_are_by_tool(store):
    run = RunFile(store)
    for n in range(1, 21):
        run.tool("fetch", took=n, error="down" if n % 4 == 0 else None)
    run.finish()
    (row,) = unspool.stats(by="tool").rows
    assert (row.key, row.count, row.error_rate) == ("fetch", 20, 0.25)
    assert row.latency == Spread(10, 19, 20)


@pytest.mark.parametrize(
    ("by", "rows"),
    [("model", {"gpt-4.1": 4}), ("agent", {"refunds": 2}), ("group", {"g": 1, "(none)": 1})],
)
def test_each_grouping_adds_up_to_the_runs_own_totals(store, by, rows):
    refund_run(store, groups=["g"]), refund_run(store, age=200000)
    stats = unspool.stats(by=by)
    assert {row.key: row.count for row in stats.rows} == rows
    assert sum(row.input_tokens for row in stats.rows) == stats.total.input_tokens == 4000
    spent = sum(run.totals.cost_usd for run in unspool.runs())
    assert sum(row.cost_usd for row in stats.rows) == pytest.approx(spent)
    assert json.loads(json.dumps(dataclasses.asdict(stats)))["model_s"] == 8


def test_days_are_newest_first_and_since_leaves_out_the_old(store):
    new, old = refund_run(store), refund_run(store, age=400000)
    days = [row.key for row in unspool.stats(by="day").rows]
    assert days == [new.path.parent.name, old.path.parent.name]
    assert unspool.stats(since="1d").runs == 1


def test_a_replay_adds_only_its_live_calls(store):
    recorded = refund_run(store)
    fork = RunFile(store, replay_of=recorded.id, groups=["forks"])
    agent = fork.start("agent", "refunds")
    fork.model(["a"], "b", replay="served", took=0, parent=agent)
    fork.tool("issue_refund", error="as recorded", replay="served", parent=agent)
    fork.model(["c"], "d", replay="live", took=2, parent=agent)
    fork.end(fork.start("model", "never-sent", parent=agent), error="differs from the recording")
    fork.end(agent, error="differs from the recording"), fork.finish(1)
    stats = unspool.stats()
    assert (stats.runs, stats.replays, stats.total.errors, stats.model_s) == (1, 1, 0, 6)
    assert (stats.total.input_tokens, stats.total.served_calls) == (3000, 2)
    rows = {row.key: (row.count, row.errors) for row in stats.rows}
    assert rows == {"gpt-4.1": (3, 0), "lookup_order": (1, 0), "issue_refund": (1, 1)}
    assert [(row.count, row.errors) for row in unspool.stats(by="agent").rows] == [(1, 0)]
    spent = sum(run.totals.cost_usd for run in unspool.runs())
    assert sum(row.cost_usd for row in unspool.stats(by="group").rows) == pytest.approx(spent)
    alone = unspool.stats(fork.id).total
    assert (alone.model_calls, alone.input_tokens, alone.calls_without_price) == (3, 1000, 0)


def test_a_failed_call_counts_for_the_dated_model_that_its_alias_stands_for(store):
    run = RunFile(store)
    run.model(["a"], "b", name="gpt-4o-mini-2024-07-18")
    for alias in ("gpt-4o-mini", "gpt-4o"):
        run.end(run.start("model", alias), error="overloaded")
    run.finish()
    rows = {row.key: row.error_rate for row in unspool.stats(by="model").rows}
    assert rows == {"gpt-4o-mini-2024-07-18": 0.5, "gpt-4o": 1}


def test_an_unknown_count_is_not_zero(store):
    run = RunFile(store)
    run.model(["a"], "b", usage={})
    total = unspool.stats(run.finish().id).total
    assert (total.input_tokens, total.cost_usd, total.calls_without_usage) == (None, None, 1)


def test_the_critical_path_goes_through_the_slowest_of_parallel_calls(store):
    run = RunFile(store)
    agent = run.start("agent", "a")
    run.model(["q"], "plan", parent=agent)
    quick, slow = (run.start("tool", name, 1, agent) for name in ("quick", "slow"))
    run.end(quick, 2), run.end(slow, 5)
    run.model(["q"], "done", parent=agent)
    run.end(agent)
    stats = unspool.stats(run.finish().id)
    assert [step.name for step in stats.critical_path] == ["gpt-4.1", "slow", "gpt-4.1"]
    assert (stats.model_s, stats.tool_s) == (2, 4)


@pytest.mark.parametrize("by", [None, "agent", "day", "group"])
def test_many_runs_give_the_rows_that_their_samples_give(store, by):
    runs = [refund_run(store, age=n * 40000, groups=[f"g{n % 2}", "all"]) for n in range(5)]
    runs.append(run := RunFile(store))
    run.model(["a"], "b", name="mine", first_token_s=0.25, took=0)
    for number in range(120):
        run.tool(f"tool {number}", took=number / 8)
    run.finish()
    expected = summarise([sample_run(unspool.load(run.path)) for run in runs], by)
    found = unspool.stats(by=by)
    assert [row.key for row in found.rows] == [row.key for row in expected.rows]
    assert figures(found) == pytest.approx(figures(expected), rel=0.006)


def figures(stats):
    found = {"runs": stats.runs, "model_s": stats.model_s, "tool_s": stats.tool_s}
    for place, row in enumerate([stats.total, *stats.rows]):
        for name, value in dataclasses.asdict(row).items():
            parts = value if isinstance(value, dict) else {"": value}
            found |= {(place, name, part): figure for part, figure in parts.items()}
    return {key: value for key, value in found.items() if isinstance(value, int | float)}
