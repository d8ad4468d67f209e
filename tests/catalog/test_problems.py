import io
import json
import random
import uuid

import pytest
from run_files import RunFile, refund_run
from support import cli

import unspool


def planted(store, cause, chance, age):
    """A run with one of five causes, or none, whose message has ids of its own."""
    order, customer = f"A-{chance.randrange(10**5)}", chance.choice(["acme", "globex", "initech"])
    run = RunFile(store, "support", age=age, meta={"customer": customer})
    agent = run.start("agent", "desk")
    run.model([f"Refund {order}"], "Looking", parent=agent)
    if cause == "missing":
        run.tool("lookup", {"id": order}, error=f"no order '{order}' for {customer}", parent=agent)
    elif cause == "timeout":
        said = f"timed out after {chance.random():.2f}s (request {uuid.uuid4()})"
        run.tool("lookup", {"id": order}, error=said, parent=agent)
    elif cause == "returned":
        run.tool("refund", {"id": order}, {"error": f"card {order} declined"}, parent=agent)
    elif cause == "loop":
        for n in range(4):
            call = {"type": "tool_call", "id": f"c{n}", "name": "policy", "arguments": {"q": order}}
            asked = run.start("model", "gpt-4.1", parent=agent)
            run.end(asked, run.last + 1, {"messages": [{"role": "assistant", "parts": [call]}]})
            run.tool("policy", {"q": order}, "Ask the desk", parent=agent, call_id=f"c{n}")
    elif cause == "killed":
        run.start("tool", "export", parent=agent)
        return run.die()
    run.end(agent)
    return run.finish()


@pytest.mark.slow
def test_500_runs_with_five_planted_causes_give_five_problems(store, every_catalog):
    chance = random.Random(0)
    sizes = {"missing": 90, "timeout": 60, "returned": 30, "loop": 15, "killed": 5, None: 300}
    causes = [cause for cause, size in sizes.items() for _ in range(size)]
    chance.shuffle(causes)
    runs = [(cause, planted(store, cause, chance, 9000 - n)) for n, cause in enumerate(causes)]
    found = unspool.problems()
    assert [problem.count for problem in found] == [90, 60, 30, 15, 5]
    for problem, cause in zip(found, sizes, strict=False):
        newest = [run.id for own, run in reversed(runs) if own == cause]
        assert [run.id for run in unspool.runs(problem.query)] == newest
        assert problem.runs == newest[:3] and problem.first < problem.last
    assert found[0].title == "tool lookup: ValueError: no order … for … (tools.py:41)"
    of_one = unspool.problems("customer=acme")
    assert sum(problem.count for problem in of_one) == len(
        unspool.runs("customer=acme has:problem")
    )


def test_a_trend_shows_when_a_problem_began(store, every_catalog):
    chance = random.Random(0)
    for cause, age in [("missing", 12000), ("missing", 5500), ("missing", 0), *[("loop", 10)] * 2]:
        planted(store, cause, chance, age)
    old, new = unspool.problems()
    assert old.trend == [1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1] and new.trend == [0] * 11 + [2]
    assert [problem.count for problem in unspool.problems(since="1h")] == [2, 1]


def test_a_title_that_is_cut_shows_it(store):
    run = RunFile(store, "support")
    run.tool("lookup", {}, error="the upstream is unwell " * 20)
    run.finish()
    (problem,) = unspool.problems()
    assert problem.title.startswith("tool lookup: ValueError: the upstream is unwell")
    assert problem.title.endswith("… (tools.py:41)")


def test_the_command_says_what_it_saw_and_leads_to_the_runs(store):
    assert cli("problems").stderr == "no runs yet\n"
    RunFile(store, "fine").finish()
    run = refund_run(store, "bad\x1b[2J")
    assert cli("problems", "name:fine").stdout == "no failure or signal was seen in 1 run\n"
    shown, (problem,) = cli("problems"), json.loads(cli("problems", "--json").stdout)
    assert problem.keys() >= {"id", "title", "count", "first", "last", "runs"}
    assert "1 problem in 2 runs" in shown.stdout and "payments gave no answer" in shown.stdout
    assert f"`unspool ls problem:{problem['id']}`" in shown.stderr
    assert run.id[:8] in cli("ls", f"problem:{problem['id']}").stdout


def failing(store, *messages):
    run = RunFile(store)
    run.tool("look_up", {}, "fine")
    for message in messages:
        run.tool("pay", {}, error=message)
    return run.finish().id


def ids_of(query):
    return {run.id for run in unspool.runs(query)}


def test_what_varies_among_the_runs_is_left_out_and_earlier_ids_still_find_them(
    store, every_catalog
):
    first = failing(store, "user Alice not found")
    (alone,) = unspool.problems()
    others = [failing(store, "user Bob not found", "user Carol not found")]
    banned = failing(store, "user Alice is banned")
    problem, other = unspool.problems()
    assert (problem.title, problem.count) == (
        "tool pay: ValueError: user … not found (tools.py:41)",
        2,
    )
    assert ids_of(alone.query) == ids_of(problem.query) == {first, *others}
    assert ids_of(other.query) == ids_of(f"-{problem.query}") == {banned}


def test_the_ids_of_the_first_release_find_their_runs(store, every_catalog):
    saved = {
        "missing": "2c01c7f5a0",
        "returned": "645d841974",
        "loop": "9cf16bbd55",
        "killed": "d9befee68b",
        "timeout": "fadd8fbbf0",
    }
    runs = {cause: planted(store, cause, random.Random(1), 10).id for cause in saved}
    assert {cause: ids_of(f"problem:{id}") for cause, id in saved.items()} == {
        cause: {run} for cause, run in runs.items()
    }
    merged = {failing(store, "订单1234不存在"), failing(store, "用户4321余额不足")}
    assert ids_of("problem:c2366703d5") == merged and len(unspool.problems("tool:pay")) == 2


def test_a_problems_runs_point_at_its_span(store, every_catalog):
    failing(store, "the bank is closed", "card 7 declined")
    for problem in unspool.problems():
        (run,) = unspool.runs(problem.query)
        assert unspool.load(run.id).span(run.match.span).error.message in run.match.snippet
        assert run.match.row == (3 if "declined" in problem.title else 2)


def test_a_guess_is_told_from_a_failure_in_every_view(store, every_catalog):
    run = RunFile(store)
    run.tool("pay", {"card": 7}, {"error": "card declined"})
    run.tool("ship", {"order": 7}, error="the depot is down")
    run.tool("look_up", {"order": 7}, {"id": 7, "error": None})
    found = unspool.load(run.finish().id)
    assert [(span.status, span.guessed_error) for span in found.spans] == [
        *[("ok", "card declined"), ("failed", None), ("ok", None)]
    ]
    unspool.show(found.id, file=(shown := io.StringIO()))
    assert "? tool pay(card=7) (seems to have failed)" in shown.getvalue()
    assert "3 tool calls (1 failed, 1 seems to have failed)" in shown.getvalue()
    assert "tool, seems to have failed" in unspool.draw_graph(found.id)
    rows = unspool.stats(by="tool").rows
    assert {row.key: (row.errors, row.guessed_errors) for row in rows} == {
        "pay": (1, 1),
        "ship": (1, 0),
        "look_up": (0, 0),
    }
    assert sorted(problem.title for problem in unspool.problems()) == [
        "tool pay seems to have failed: card declined",
        "tool ship: ValueError: the depot is down (tools.py:41)",
    ]
