"""A chat of 2,000 turns and a graph of 1,000 steps: what recording them adds, and reading them.

And a batch of 2,500 jobs, to replay.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from costs import UNSPOOL, Cost, cost_of
from figure import Figure, report
from loopback import PROGRAMS, long_chat_model

SHORT, LONG, STEPS = 200, 2000, 1000
CHAT, GRAPH = PROGRAMS / "long_chat.py", PROGRAMS / "long_graph.py"
JOBS, BATCH = 2500, PROGRAMS / "many_jobs.py"
SHAPES = {"messages": "a message", "list": "an item", "dict": "an entry", "text": "a line of text"}


def reading(folder: Path, env: dict[str, str]) -> dict[str, Cost]:
    """`last` has had some failures, and the run before it none."""
    commands = {
        "`show`": ["show"],
        "`explain`": ["explain"],
        "the HTML file": ["show", "-o", folder / "run.html"],
        "export": ["export", "-o", folder / "run.json"],
    }
    costs = {name: cost_of(*UNSPOOL, *words, env=env) for name, words in commands.items()}
    costs["`diff`"] = cost_of(*UNSPOOL, "diff", "last~1", "last", env=env, status=1)
    # On a store that has no index yet.
    shutil.copytree(Path(env["UNSPOOL_DIR"], "runs"), folder / "fresh" / "runs")
    costs["a first `search`"] = cost_of(
        *UNSPOOL, "search", "depot", "--dir", folder / "fresh", env=env
    )
    return costs


def chat() -> list[Figure]:
    read = {}
    with long_chat_model() as env:
        for turns in (SHORT, LONG):
            with tempfile.TemporaryDirectory() as folder:
                env |= {"UNSPOOL_DIR": f"{folder}/store", "XDG_CONFIG_HOME": folder}
                cost_of(*UNSPOOL, "run", CHAT, turns, env=env)
                cost_of(*UNSPOOL, "run", CHAT, turns, "flaky", env=env)
                read[turns] = reading(Path(folder), env)
        with tempfile.TemporaryDirectory() as folder:
            env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
            bare, recorded = (
                cost_of(*command, CHAT, LONG, env=env, rounds=3).cpu_s
                for command in ([sys.executable], [*UNSPOOL, "run"])
            )
    what = f"CPU added to a chat of {LONG:,} turns, against the bare program's own"
    figures = [
        Figure(what, recorded / bare - 1, 1, detail=f"{recorded:.1f} s in all against {bare:.1f} s")
    ]
    for name, long in read[LONG].items():
        short, sizes = read[SHORT][name], f"{LONG:,} turns against {SHORT}"
        time, memory = (None, 3) if name == "export" else (12, 12)
        seconds = f"{long.cpu_s:.1f} s against {short.cpu_s:.1f} s"
        megabytes = f"{long.memory_mb:.0f} MB against {short.memory_mb:.0f} MB"
        figures += [
            Figure(f"{name}, CPU, {sizes}", long.cpu_s / short.cpu_s, time, detail=seconds),
            Figure(
                f"{name}, memory, {sizes}",
                long.memory_mb / short.memory_mb,
                memory,
                detail=megabytes,
            ),
        ]
    return figures


def graph(shape: str) -> Figure:
    with long_chat_model() as env, tempfile.TemporaryDirectory() as folder:
        env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        bare, recorded = (
            cost_of(*command, GRAPH, STEPS, shape, env=env, rounds=3).cpu_s
            for command in ([sys.executable], [*UNSPOOL, "run"])
        )
    what = (
        f"CPU of a LangGraph run that adds {SHAPES[shape]} in each of {STEPS:,} steps, against bare"
    )
    return Figure(what, recorded / bare, 1.3, detail=f"{recorded:.1f} s against {bare:.1f} s")


def replay_of_jobs() -> Figure:
    """Beyond the cost of one job, as the start of Python would flatter the ratio."""
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        env = {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        for jobs in (1, JOBS // 5, JOBS):
            cost_of(*UNSPOOL, "run", BATCH, jobs, env=env)
            (run,) = Path(folder, "runs").rglob("*.jsonl")
            costs.append(cost_of(*UNSPOOL, "replay", run, env=env, rounds=3).cpu_s)
            shutil.rmtree(Path(folder, "runs"))
    few, many = (cost - costs[0] for cost in costs[1:])
    what = "CPU of a replay of five times the calls, each with a fresh UUID"
    return Figure(what, many / few, 6, detail=f"{many:.2f} s against {few:.2f} s")


def measure() -> list[Figure]:
    return [*chat(), *map(graph, SHAPES), replay_of_jobs()]


if __name__ == "__main__":
    report(measure())
