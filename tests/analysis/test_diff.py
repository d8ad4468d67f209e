import json
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from run_files import RunFile
from support import cli
from traces import calls, read, says, user

import unspool
from unspool.analysis.diff import compare
from unspool.analysis.diff.align import align
from unspool.views.terminal.difference import diff_lines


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


@pytest.mark.parametrize("spell", [repr, lambda moment: f"report_{moment:%Y%m%d_%H%M%S}.csv"])
def test_the_present_is_known_in_a_repr_and_in_a_file_name(store, spell):
    def run(moment):
        return tools(store, ("save", {}, spell(moment)))

    now, flight, shift = datetime.now(UTC), datetime(2001, 5, 20, 9), timedelta(seconds=2)
    assert changes(run(now), run(now + shift)) == []
    assert len(changes(run(flight), run(flight + shift))) == 1


def test_a_changed_word_deep_in_the_instructions_is_shown_once_with_its_surroundings():
    def run(limit):
        system = {"role": "system", "content": f"{'Be kind. ' * 99}Refund up to {limit}."}
        return read([system, user("hi"), *calls("look", {}, "ok"), says("bye")])

    (change,) = unspool.diff(run("$50"), run("$80")).changes
    assert (change.what, change.count) == ("instructions", 2)
    assert change.after.startswith("…")
    assert change.after.endswith("Refund up to $80.")


def test_the_command_leads_with_the_divergence_and_exits_with_one(store):
    a = tools(store, "a", ("pay", {"sum": 5}, "paid"))
    b = tools(store, "a", ("pay", {"sum": 6}, "paid"), "mail")
    result = cli("diff", a, b)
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


def results(store, before, after):
    return unspool.diff(*(tools(store, ("order", {}, one)) for one in (before, after)))


@pytest.mark.parametrize("field", ["created_at", "updated_at", "timestamp"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2019-03-01", "2024-11-30"),
        ("2019-03-01T10:00:00.123456Z", "2024-11-30T10:00:00.654321Z"),
        (1551398400, 1732924800),
    ],
)
def test_a_time_outside_both_runs_is_compared_whatever_its_field(store, field, before, after):
    (change,) = results(store, {field: before}, {field: after}).changes
    assert (change.path, change.after) == (field, str(after))


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_each_changed_field_is_a_difference_and_what_was_ignored_is_listed(store, form):
    def order(*values):
        fields = dict(zip(("total", "status", "depot"), values, strict=True))
        return form({"ref": str(uuid.uuid4()), **fields, "at": datetime.now(UTC).isoformat()})

    runs = [tools(store, ("order", {}, order(*v))) for v in ((50, "paid", "n"), (51, "void", "s"))]
    found = unspool.diff(*runs)
    assert [(c.path, c.after) for c in found.changes] == [
        ("total", "51"),
        ("status", "void"),
        ("depot", "s"),
    ]
    assert [(one.reason, one.path) for one in found.ignored] == [
        ("unproven", "ref"),
        ("time", "at"),
    ]
    lines = diff_lines(*map(unspool.load, runs), found, 200, verbose=True)
    text = "".join(piece for line in lines for piece, _ in line)
    assert "differs at depot" in text and "presumed generated" in text


def test_each_edit_of_a_long_text_is_a_difference_but_a_new_text_is_one(store):
    rules = " ".join(f"Rule {n} holds for everybody." for n in range(40))
    edited = rules.replace("Rule 3 holds", "Rule 3 never holds").replace("Rule 30 ", "Law 30 ")
    first, second = results(store, rules, edited).changes
    assert "never" in first.after and "Law 30" in second.after
    assert len(results(store, rules, "Something else. " * 60).changes) == 1


def test_an_item_put_into_a_list_shifts_nothing_and_a_flood_of_changes_is_counted(store):
    (change,) = results(store, [1, 2, 3], [0, 1, 2, 3]).changes
    assert (change.path, change.before, change.after) == ("[0]", None, "0")
    flood = results(store, *({f"k{n}": side for n in range(80)} for side in "ab")).changes
    assert (len(flood), flood[-1].path) == (51, "30 more places, such as k50")


@pytest.mark.parametrize(
    ("changed", "what"), [("instructions", "instructions"), ("prompt", "input")]
)
def test_a_changed_prompt_and_an_inserted_call_are_two_differences(changed, what):
    def run(orders, instructions="Fix charges.", prompt="Check the orders."):
        lookups = (m for n in orders for m in calls("lookup", {"order": n}, f"order {n} is fine"))
        system = {"role": "system", "content": instructions}
        return read([system, user(prompt), *lookups, says("Fine.")])

    found = unspool.diff(run([1, 2, 3, 4]), run([0, 1, 2, 3, 4], **{changed: "Start at 0."}))
    assert sorted(change.what for change in found.changes) == ["added", what]
    assert '"order": 0' in next(c.after for c in found.changes if c.what == "added")


def test_answers_that_swap_places_are_paired_by_their_questions(store):
    runs = RunFile(store), RunFile(store)
    for run, answers in zip(runs, (("yes", "no"), ("no", "yes")), strict=True):
        for question, answer in zip(("Is it spam?", "Is it urgent?"), answers, strict=True):
            run.model([question], answer)
    found = unspool.diff(*(run.finish().id for run in runs))
    assert [change.what for change in found.changes] == ["reply", "reply"]


def test_a_model_call_of_a_store_is_missed_in_another_run_but_not_in_a_replay(store):
    def run(with_call, **header):
        file = RunFile(store, **header)
        file.model(["Hello"], "Hi")
        if with_call:
            file.model(["Summarise"], "A greeting", name="summariser", for_storage=True)
        return unspool.load(file.finish().id)

    recording = run(True)
    assert not unspool.diff(recording, run(False)).same
    found = unspool.diff(recording, run(False, replay_of=recording.id))
    assert found.same and [one.reason for one in found.ignored] == ["storage"]


@pytest.mark.parametrize("fails", [False, True])
def test_a_faithful_replay_is_the_same_though_a_served_tool_has_no_inner_steps(lab, fails):
    @unspool.tool
    def stock():
        with unspool.span("query"):
            return 5 / (not fails)

    def program():
        with suppress(ZeroDivisionError):
            stock()

    recording = lab.record(program)
    found = unspool.diff(recording, lab.replay(recording, program))
    assert found.same, found.summary
    assert [(one.reason, one.before) for one in found.ignored] == [("served", "query")]


def test_a_requests_status_is_compared_and_printed_output_is_listed_as_ignored(store):
    runs = []
    for status, took in ((200, "1.2s"), (304, "0.9s")):
        run = RunFile(store)
        run.end(run.start("http", "GET shop.test/cart", status=status))
        run.note(None, "output", text=f"took {took}\n")
        runs.append(run.finish().id)
    found = unspool.diff(*runs)
    assert [(c.what, c.before, c.after) for c in found.changes] == [("status", "200", "304")]
    assert [(c.what, c.reason) for c in found.ignored] == [("printed output", "incidental")]


def test_tools_that_an_agent_asks_for_in_another_order_part_the_runs_at_the_first():
    def run(*names):
        asked = (message for name in names for message in calls(name, {"order": 7}, "done"))
        return read([user("Refund order 7."), *asked, says("Refunded.")])

    a, b = run("check_fraud", "refund"), run("refund", "check_fraud")
    first = unspool.diff(a, b).first_divergence
    assert (first.what, first.a.row) == ("order", first.b.row)
