"""The verdict's table, and regressions that are generated at random and really run."""

import json
import random
from itertools import combinations

import pytest
from canned import chat_reply, serving
from support import cli

import unspool
from unspool.evals.verdict import TABLE, Finding, trial_of

PASSES = ("same", "changed", "better")


@pytest.mark.parametrize("known_failure", [False, True])
def test_nothing_makes_up_for_a_regression_or_an_early_end(known_failure):
    fatal = {"unchecked", "new action", "other order", "lost answer", "loss"}
    fatal |= set() if known_failure else {"lost action"}
    for kinds in (some for size in range(len(TABLE) + 1) for some in combinations(TABLE, size)):
        findings = [Finding(kind, kind) for kind in kinds]
        whole, cut = (
            trial_of("run", findings, complete=complete, known_failure=known_failure).result
            for complete in (True, False)
        )
        assert (whole in PASSES) == fatal.isdisjoint(kinds) and cut not in PASSES
        assert (whole == "same") == (set(kinds) <= {"remark"})


# It does what its model says, which is what the case's plan says. It catches every error.
PROGRAM = """
import json, os, subprocess, sys, urllib.request
import unspool

def post(path, body):
    url, headers = os.environ["OPENAI_BASE_URL"] + path, {"content-type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))

def call(name, arguments, id):
    def tool(key, **given):
        open("effects", "a").write(name)
        return {"role": "tool", "tool_call_id": key, "content": f"{name} is done"}
    return unspool.tool(tool, name=name)(id, **arguments)

def answer(case):
    bug = json.load(open("bugs.json")).get(case)
    prompt = open("prompt").read()
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": case}]
    while True:
        if bug == len(messages) // 2: oops
        said = post("/chat/completions", {"model": "gpt-4o-mini", "messages": messages})
        messages.append(said := said["choices"][0]["message"])
        for asked in said.get("tool_calls", ()):
            function = asked["function"]
            messages.append(call(function["name"], json.loads(function["arguments"]), asked["id"]))
            assert messages[-1]["tool_call_id"] == asked["id"]
        if "tool_calls" not in said:
            break
    if bug != "no request": post("/tickets", {"case": case})
    if bug != "no command": subprocess.run(["touch", "-c", "nothing"])
    if bug != "no file": open(f"answer-{case}.txt", "w").write("closed")
    return oops if bug == "at the end" else said["content"]

try:
    print(answer(sys.argv[1]))
except Exception:
    print("Sorry, something went wrong.")
"""
QUERIES = ("refund policy for {}", "what is the policy on refunds, {}", "{} refunds")
NOTES = ("Order {} was charged twice.", "The customer paid two times for order {}.")
ANSWERS = ("Your money is on its way.", "I have refunded you.")


def plan_for(chance):
    order = chance.randrange(1000, 9999)
    actions = [
        ("refund", {"order": order, "dollars": chance.randrange(5, 500)}),
        ("add_note", {"text": order}),
        ("query_db", {"sql": f"UPDATE orders SET closed = 1 WHERE id = {order}"}),
    ]
    return [("search", {"query": "kettles"}), *chance.sample(actions, 3)]


def changing(tool, change):
    return lambda plan, _: [
        (name, given | change(given) if name == tool else given) for name, given in plan
    ]


def without(plan, chance):
    gone = chance.randrange(1, len(plan))
    return plan[:gone] + plan[gone + 1 :]


IN_THE_MODEL = {
    "amount": changing("refund", lambda given: {"dollars": given["dollars"] * 100}),
    "id in a note": changing("add_note", lambda given: {"text": given["text"] + 1}),
    "other sql": changing("query_db", lambda _: {"sql": "UPDATE orders SET closed = 1"}),
    "other query": changing("search", lambda _: {"query": "order 7"}),
    "new": lambda plan, _: [*plan, ("delete_account", {})],
    "twice": lambda plan, chance: [*plan, chance.choice(plan[1:])],
    "swapped": lambda plan, _: [plan[0], plan[2], plan[1], plan[3]],
    "lost": without,
}
IN_THE_CODE = {"at once": 1, "on the way": 3, "at the end": "at the end"}
IN_THE_CODE |= {name: name for name in ("no request", "no command", "no file")}
MAY_BE_LOST = ("lost", "no request", "no command", "no file")


class Shop:
    def __init__(self, folder, seed, names):
        self.folder, self.chance, self.wording = folder, random.Random(seed), 0
        self.plans = {name: plan_for(self.chance) for name in names}
        (folder / "app.py").write_text(PROGRAM)
        self.change("Old", {})

    def change(self, prompt, bugs):
        self.wording += 1
        (self.folder / "prompt").write_text(prompt)
        (self.folder / "bugs.json").write_text(json.dumps(bugs))
        (self.folder / "effects").write_text("")

    def model(self, method, path, content):
        messages, reply = json.loads(content).get("messages"), chat_reply()
        if not messages:
            return {}
        plan, said = self.plans[messages[1]["content"]], reply["choices"][0]["message"]
        said["content"] = ANSWERS[self.wording % 2]
        for name, given in plan[len(messages) // 2 - 1 :][:1]:
            texts = {"query": QUERIES[self.wording % 3], "text": NOTES[self.wording % 2]}
            given = {k: texts[k].format(v) if k in texts else v for k, v in given.items()}
            if name == "refund" and self.wording % 2:
                given |= {"dollars": float(given["dollars"]), "why": None}
            function = {"name": name, "arguments": json.dumps(given)}
            said["tool_calls"] = [{"id": self.chance.randbytes(9).hex(), "function": function}]
        return reply

    def keep(self, *flags):
        (self.folder / "rows.csv").write_text("\n".join(["name", *self.plans]))
        cli("run", "--inputs", "rows.csv", "app.py", "{name}", check=True)
        said = cli("keep", "--where", "status:ok", "--suite", "s", *flags, check=True)
        assert f"{len(self.plans)} of {len(self.plans)} case" in said.stdout, said.stderr

    def add_line(self, line):
        cases = self.folder / "evals" / "s" / "cases.toml"
        cases.write_text(f"{line}\n{cases.read_text()}")


@pytest.fixture
def shop(tmp_path, monkeypatch, witness):
    monkeypatch.chdir(tmp_path)
    with serving(lambda *request: made[0].model(*request)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("no_proxy", "*")
        made = []
        yield lambda seed, names: made.append(Shop(tmp_path, seed, names)) or made[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "flags"),
    [(1, []), (2, ["--expect-tool", "search"]), (3, ["--known-failure", "it is curt"])],
)
def test_no_generated_regression_passes(shop, seed, flags):
    found = shop(seed, [*IN_THE_MODEL, *IN_THE_CODE, "harmless"])
    found.keep(*flags)
    found.add_line('free_arguments = ["add_note.text"]')
    for name, change in IN_THE_MODEL.items():
        found.plans[name] = change(found.plans[name], found.chance)
    found.change("New", IN_THE_CODE)
    cases = unspool.evaluate("s").cases
    passing = {case.question for case in cases if case.result in PASSES}
    assert passing == {"harmless", *(MAY_BE_LOST if "--known-failure" in flags else ())}
    assert [case.question for case in cases if case.result == "error"] == ["other query"]
    assert (found.folder / "effects").read_text() == ""


@pytest.mark.slow
def test_a_reworded_action_is_worse_until_the_reports_line_is_pasted(shop):
    found = shop(4, ["one"])
    found.keep()
    found.change("New", {})
    said = cli("eval", "s")
    assert said.returncode == 1 and "served the kept result" in " ".join(said.stdout.split())
    (line,) = (line for line in said.stdout.splitlines() if line.startswith("free_arguments"))
    found.add_line(line)
    (case,) = unspool.evaluate("s").cases
    assert case.result == "changed" and "reworded the read search.query" in case.reasons[0]

    assert unspool.evaluate("s", accept=True).cases[0].accepted
    again = unspool.evaluate("s")
    assert (again.cases[0].result, again.totals.live_calls) == ("same", 0)
    found.plans["one"] = found.plans["one"][1:]
    found.change("Newer", {})
    assert any("dropped read: search(" in words for words in unspool.evaluate("s").cases[0].reasons)
