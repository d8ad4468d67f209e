import json
import time
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from run_files import RunFile
from support import cli
from traces import calls, read, says, user

import unspool
from unspool.analysis.diff import compare
from unspool.analysis.diff.align import align


def tools(store, *steps):
    """A run of tool calls, each a name or (name, arguments, result)."""
    run = RunFile(store, age=0)
    for step in steps:
        run.tool(*((step,) if isinstance(step, str) else step))
    return run.finish().path


def changes(a, b):
    return [(c.what, (c.a or c.b).name) for c in unspool.diff(a, b).changes]


@pytest.mark.parametrize(
    ("good", "bad", "what", "kind"),
    [
        ("agents_streamed", "agents_stream_cut", "error", "model"),
        ("anthropic_stream", "anthropic_stream_cut", "error", "model"),
        ("openai_single", "openai_429", "retries", "model"),
        ("langchain_agent", "langchain_tool_crash", "input", "workflow"),
    ],
)
def test_a_good_and_a_bad_run_part_at_the_right_step(recorded, good, bad, what, kind):
    first = unspool.diff(recorded(good).run, recorded(bad).run).first_divergence
    assert (first.what, first.a.kind, first.a.row) == (what, kind, first.b.row)


def test_parallel_calls_that_finish_in_another_order_are_the_same(recorded):
    assert unspool.diff(
        recorded("agents_parallel").run, recorded("agents_parallel_reordered").run
    ).same


def test_an_inserted_or_dropped_step_does_not_shift_the_rest(store):
    a, b = tools(store, "a", "b", "c", "d"), tools(store, "a", "x", "b", "d")
    assert changes(a, b) == [("added", "x"), ("removed", "c")]


def test_fresh_ids_and_times_are_no_difference_but_other_times_are(store):
    def run(flight):
        result = {"id": str(uuid.uuid4()), "at": datetime.now(UTC).isoformat(), "t": time.time()}
        return tools(store, ("book", {}, {**result, "flight": flight}))

    assert changes(run("2027-05-20T09:00"), run("2027-05-20T09:00")) == []
    (change,) = unspool.diff(run("2027-05-20T09:00"), run("2027-05-20T11:00")).changes
    assert (change.what, change.path, change.after) == ("result", "flight", "2027-05-20T11:00")


def test_a_changed_word_deep_in_the_instructions_is_shown_once_with_its_surroundings():
    def run(limit):
        system = {"role": "system", "content": f"{'Be kind. ' * 99}Refund up to {limit}."}
        return read([system, user("hi"), *calls("look", {}, "ok"), says("bye")])

    (change,) = unspool.diff(run("$50"), run("$80")).changes
    assert (change.what, change.count) == ("instructions", 2)
    assert change.after.startswith("…")
    assert change.after.endswith("Refund up to $80.")


def test_the_command_leads_with_the_divergence_and_exits_with_one(store):
    tools(store, "a", ("pay", {"sum": 5}, "paid"))
    tools(store, "a", ("pay", {"sum": 6}, "paid"), "mail")
    result = cli("diff", "last~1", "last")
    assert result.returncode == 1
    assert result.stdout.splitlines()[:3] == [
        "The runs part at tool pay (A #2, B #2): the arguments differ at sum.",
        "    A: 5",
        "    B: 6",
    ]
    same = cli("diff", "last", "last", "--json")
    assert (same.returncode, json.loads(same.stdout)["totals"]["tool_calls"]["change"]) == (0, 0)


@given(*[st.lists(st.integers(0, 4), max_size=130)] * 2)
def test_alignment_pairs_equal_keys_and_leaves_none_that_it_could_pair(a, b):
    pairs, _ = align([(a, b)], movable=1)
    assert all(a[i] == b[j] for i, j in pairs.items())
    assert (
        len(set(pairs.values())) == len(pairs) == sum(min(a.count(k), b.count(k)) for k in set(a))
    )


@pytest.mark.parametrize(("limit", "same"), [(1, False), (0, True)])
def test_only_so_many_whole_histories_are_compared(store, monkeypatch, limit, same):
    monkeypatch.setattr(compare, "MOST_WHOLE_INPUTS", limit)
    runs = RunFile(store), RunFile(store)
    for run, earlier in zip(runs, ("Paris", "Rome"), strict=True):
        run.model([earlier, "Sunny", "And tomorrow?"], "Rain")
        run.finish()
    assert unspool.diff(*(run.id for run in runs)).same is same
