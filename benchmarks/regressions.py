"""Whether an eval passes a model that only rewords, and fails each regression that is planted.

It needs a checkout of sierra-research/tau-bench, which the variable TAU_BENCH names.
"""

import json
import os
import random
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from figure import Figure, report
from loopback import PROGRAMS, models, output_of
from retail_agent import from_tau_bench
from whole_program import UNSPOOL

CASES = 40
WRITES = ("cancel_", "exchange_", "modify_", "return_")
TRANSFER = "transfer_to_human_agents"
KINDS = (
    *("another order", "another payment or reason", "an action left out", "an action twice"),
    *("one more action", "a note before its action", "another id in the note", "no answer"),
    *("it gives up at once", "a caught exception"),
)
THOUGHTS = (
    "Let me see what the policy allows for {order}.",
    "The customer has confirmed, so I can go ahead.",
    "First check the status of {order}, and then act on it.",
    "All details are known now.",
)
SUMMARIES = (
    "Customer {user} asked about order {order}, and wants a person to follow up.",
    "I have handled {order} for {user}. Please call them back.",
    "Follow-up needed: {user} would like a human to confirm what happened to {order}.",
)
ANSWERS = ("All done: {order} is updated.", "I have taken care of {order} for you.")
Call = tuple[str, dict[str, Any]]


def tasks() -> dict[str, Any]:
    """By their question: the first whose last change to an order succeeds."""
    tools = {t.get_info()["function"]["name"]: t for t in from_tau_bench("tools").ALL_TOOLS}
    found = {}
    for task in from_tau_bench("tasks_test").TASKS_TEST:
        data, last = from_tau_bench("data").load_data(), task.actions[-1:]
        results = [tools[each.name].invoke(data, **each.kwargs) for each in task.actions]
        if last and "order_id" in last[0].kwargs and last[0].name.startswith(WRITES):
            found |= {} if results[-1].startswith("Error") else {task.instruction.strip(): task}
        if len(found) == CASES:
            break
    return found


class Model:
    """It takes each task's true actions, thinks before the last, and ends with a note."""

    def __init__(self, tasks: dict[str, Any]) -> None:
        self.tasks, self.planted = tasks, dict[str, str]()
        self._random = random.Random(1)

    def __call__(self, talk: Any) -> Any:
        task, kind = self.tasks[talk.prompt], self.planted.get(talk.prompt)
        calls: list[Call] = [(each.name, dict(each.kwargs)) for each in task.actions]
        name, arguments = last = calls.pop()
        facts = {"order": arguments["order_id"], "user": task.user_id}
        noted = facts | {"order": "#W0000001"} if kind == "another id in the note" else facts
        note = TRANSFER, {"summary": self._random.choice(SUMMARIES).format(**noted)}
        calls.append(("think", {"thought": self._random.choice(THOUGHTS).format(**facts)}))
        others = {
            "payment_method_id": "gift_card_1",
            "zip": "00001",
            "reason": "ordered by mistake",
        }
        others |= (
            {"reason": "no longer needed"} if arguments.get("reason") == others["reason"] else {}
        )
        calls += {
            "another order": [(name, arguments | {"order_id": "#W0000001"}), note],
            "another payment or reason": [
                (name, {k: others.get(k, v) for k, v in arguments.items()}),
                note,
            ],
            "an action left out": [note],
            "an action twice": [last, last, note],
            "one more action": [
                last,
                ("cancel_pending_order", {"order_id": "#W5199551", "reason": "no longer needed"}),
                note,
            ],
            "a note before its action": [note, last],
        }.get(kind or "", [last, note])
        if len(talk.calls) < len(calls) and kind != "it gives up at once":
            name, arguments = calls[len(talk.calls)]
            return [(name, dict(self._random.sample(list(arguments.items()), len(arguments))))]
        return " " if kind == "no answer" else self._random.choice(ANSWERS).format(**facts)


def measure() -> list[Figure]:
    if not os.environ.get("TAU_BENCH"):
        print("not measured: TAU_BENCH names no checkout of tau-bench")
        return []
    model = Model(tasks())
    with models(model) as env, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env |= {"UNSPOOL_DIR": f"{name}/store", "XDG_CONFIG_HOME": name}
        env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
        shutil.copy(PROGRAMS / "retail_agent.py", folder)

        def evaluated() -> dict[str, Any]:
            command = [*UNSPOOL, "eval", "retail", "--json"]
            done = subprocess.run(command, env=os.environ | env, cwd=name, capture_output=True)
            return dict(json.loads(done.stdout))

        rows = (json.dumps({"question": question}) for question in model.tasks)
        (folder / "questions.jsonl").write_text("\n".join(rows))
        (folder / "rule.txt").write_text("")
        each_row = "--inputs", "questions.jsonl", "retail_agent.py", "{question}"
        output_of(*UNSPOOL, "run", *each_row, env=env, cwd=name)
        output_of(
            *UNSPOOL,
            "keep",
            "--where",
            "name:retail_agent.py",
            "--suite",
            "retail",
            env=env,
            cwd=name,
        )
        (folder / "rule.txt").write_text("Be kind.")
        unnamed, cases_file = evaluated(), folder / "evals" / "retail" / "cases.toml"
        line = f"free_arguments = {json.dumps(unnamed['free_arguments'])}\n"
        cases_file.write_text(line + cases_file.read_text())
        harmless = evaluated()
        model.planted = dict(zip(model.tasks, KINDS * (CASES // len(KINDS)), strict=True))
        env["BREAKS_ON"] = json.dumps([q for q, k in model.planted.items() if k == KINDS[-1]])
        planted = evaluated()

    def count(what: str, found: Any, passes: bool, target: int | None) -> Figure:
        results = Counter(case["result"] for case in found["cases"])
        failed = results["worse"] + results["error"]
        detail = ", ".join(f"{n} {result}" for result, n in results.most_common())
        return Figure(
            what, results.total() - failed if passes else failed, target, "", detail=detail
        )

    return [
        count("cases that fail on a harmless change, with no free argument", unnamed, False, None),
        count("the same, with the line that the report gives", harmless, False, 2),
        count(f"planted regressions of {len(KINDS)} kinds that pass", planted, True, 0),
    ]


if __name__ == "__main__":
    report(measure())
