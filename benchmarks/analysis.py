"""`explain` and `diff` on a run of 20,000 spans against one of 2,000."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figure import Figure, report

import unspool
from unspool.store.locate import run_path

SIZES = (2_000, 20_000)
TARGET = 12
ROUNDS = 3
TOOLS = [{"name": name, "parameters": {"type": "object"}} for name in ("lookup", "track")]


def turn(number: int, agent: str, at: float, bad: bool) -> list[dict]:
    """A step with a model call and two tool calls. A bad run fails now and then, and swaps them."""
    step, model, ticket = os.urandom(8).hex(), os.urandom(8).hex(), f"T-{number:05d}"
    asked = [
        {"type": "tool_call", "id": os.urandom(8).hex(), "name": tool["name"]}
        | {"arguments": {"ticket_id": ticket}}
        for tool in TOOLS
    ]
    question = {"role": "user", "parts": [{"type": "text", "text": f"Where is {ticket}?"}]}
    usage = {"input_tokens": 900, "output_tokens": 40}
    lines = [
        {"type": "start", "span": step, "parent": agent, "kind": "step", "name": f"turn {number}"},
        {"type": "start", "span": model, "parent": step, "kind": "model", "name": "gpt-4.1"}
        | {"input": {"messages": [question], "tools": TOOLS}, "attrs": {"usage": usage}},
        {"type": "end", "span": model}
        | {"output": {"messages": [{"role": "assistant", "parts": asked}]}},
    ]
    for call in reversed(asked) if bad and number % 7 == 0 else asked:
        tool, failed = os.urandom(8).hex(), bad and number % 50 == 25
        error = {"error": {"type": "TimeoutError", "message": "the depot gave no answer"}}
        lines += [
            {"type": "start", "span": tool, "parent": step, "kind": "tool", "name": call["name"]}
            | {"input": call["arguments"], "attrs": {"call_id": call["id"]}},
            {"type": "end", "span": tool} | (error if failed else {"output": f"{ticket} has left"}),
        ]
    lines.append({"type": "end", "span": step})
    return [line | {"time": at + place / 10} for place, line in enumerate(lines)]


def write_run(store: Path, spans: int, bad: bool) -> Path:
    id, agent, began, turns = os.urandom(8).hex(), os.urandom(8).hex(), time.time(), spans // 4
    lines = [
        {"type": "run", "time": began, "format": 1, "id": id, "name": "parcels", "data": {}},
        {"type": "start", "time": began, "span": agent, "kind": "agent", "name": "support"},
    ]
    for number in range(turns):
        if not (bad and number % 100 == 99):  # Dropped steps keep the alignment busy.
            lines += turn(number, agent, began + number, bad)
    lines.append({"type": "end", "time": began + turns, "span": agent})
    lines.append({"type": "exit", "time": began + turns, "status": "ok", "data": {"code": 0}})
    path = run_path(store, id, began)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def command(*arguments: object) -> None:
    argv = [sys.executable, "-m", "unspool", *map(str, arguments)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert "the depot gave no answer" in done.stdout, done.stderr


def scaling(what: str, works: list[Callable[[], object]], repeats: int = 1) -> Figure:
    """The sizes take turns. `repeats` of the small one meet as many busy moments as the large."""
    best = [float("inf")] * len(works)
    for _ in range(ROUNDS):
        for place, times in enumerate((repeats, 1)):
            began = time.perf_counter()
            for _ in range(times):
                works[place]()
            best[place] = min(best[place], (time.perf_counter() - began) / times)
    small, large = best
    return Figure(
        f"{what}, {SIZES[1]:,} spans against {SIZES[0]:,}",
        large / small,
        TARGET,
        detail=f"{large:.2f} s against {small:.2f} s",
    )


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        pairs = [[write_run(Path(folder), size, bad) for bad in (False, True)] for size in SIZES]
        return [
            scaling("`unspool explain`", [partial(command, "explain", bad) for _, bad in pairs]),
            scaling("`unspool diff`", [partial(command, "diff", *pair) for pair in pairs]),
            scaling(
                "`explain()`, no start-up", [partial(unspool.explain, b) for _, b in pairs], 10
            ),
            scaling("`diff()`, no start-up", [partial(unspool.diff, *pair) for pair in pairs], 10),
        ]


if __name__ == "__main__":
    report(measure())
