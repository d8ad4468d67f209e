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
