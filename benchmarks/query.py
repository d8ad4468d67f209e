"""A query with a sort, and `problems`, as whole commands: 100,000 runs against 1,000."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from figure import Figure, report
from recordings import ask

import unspool
from unspool.store.locate import run_path

FEW, DAYS, ROUNDS, CUSTOMERS = 1000, 30, 9, 200
FAULTS = [TimeoutError, KeyError, PermissionError, ConnectionError, ValueError]
# One run in five has a fault.
SHARES = [1] * len(FAULTS) + [4 * len(FAULTS)]
QUERIES = [
    "ls status:warning tool:refund --sort duration",
    "ls customer=c7 refund --sort cost",
    "ls refund --sort duration",
    "ls tool:refund --sort meta.customer",
    "problems",
    "problems refund since:7d",
]
TARGETS: dict[str, int | None] = dict.fromkeys(QUERIES, 3)


def recording(store: Path, fault: type[Exception] | None) -> list[dict]:
    """The lines of a short run, as the recorder writes them."""
    with unspool.run("support", dir=store) as run, unspool.span("desk", "agent", "Refund TICKET"):
        ask("Refund TICKET", "I will look at the order, and refund it.")
        with unspool.span("lookup_order", "tool", {"id": "TICKET"}):
            pass
        with suppress(*FAULTS), unspool.span("refund", "tool", {"id": "TICKET"}):
            if fault:
                raise fault("the payment for TICKET did not go through")
    return [*map(json.loads, unspool.load(run.id, dir=store).path.read_text().splitlines())]


def fill(store: Path, recordings: list[list[dict]], runs: int) -> None:
    """Copies, each with an id, a time, a pace, a ticket and a customer of its own."""
    chance, now = random.Random(0), time.time()
    for number in range(runs):
        (lines,) = chance.choices(recordings, SHARES)
        id, started = os.urandom(8).hex(), now - 60 - DAYS * 86400 * number / runs
        pace, began = chance.uniform(10, 1000), lines[0]["time"]
        copy = [dict(line) for line in lines]
        for line in (line for line in copy if "time" in line):
            line["time"] = started + (line["time"] - began) * pace
        meta = {"customer": f"c{chance.randrange(CUSTOMERS)}"}
        copy[0] |= {"id": id, "data": copy[0]["data"] | {"meta": meta}}
        text = "".join(json.dumps(line) + "\n" for line in copy)
        (path := run_path(store, id, started)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("TICKET", f"T-{number:06}"))


def recordings_in(folder: str) -> list[list[dict]]:
    return [recording(Path(folder, "recorded"), fault) for fault in (*FAULTS, None)]


def seconds(command: str, settings: dict[str, str]) -> float:
    began = time.perf_counter()
    whole, env = [sys.executable, "-m", "unspool", *command.split()], os.environ | settings
    assert subprocess.run(whole, env=env, check=True, capture_output=True).stdout, command
    return time.perf_counter() - began


def figures_of(stores: dict[int, dict[str, str]], commands: dict[str, int | None]) -> list[Figure]:
    """`stores` has the variables that name each store, by its number of runs."""
    few, many = stores
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for command in commands:
            for size, store in stores.items():
                times[command, size].append(seconds(command, store))
    figures = []
    for command, target in commands.items():
        small, large = (statistics.median(times[command, size]) for size in stores)
        title = f"`{command}` with {many:,} runs, against {few:,}"
        detail = f"{large * 1000:.0f} ms against {small * 1000:.0f} ms"
        figures.append(Figure(title, large / small, target, detail=detail))
    return figures


def measure(runs: int = 100_000) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        recordings, stores, each = recordings_in(folder), {}, {}
        for size in (FEW, runs):
            fill(store := Path(folder, str(size)), recordings, size)
            stores[size] = {"UNSPOOL_DIR": str(store)}
            each[size] = seconds("ls refund", stores[size]) / size * 1000
        title = f"the first indexing, for each of {runs:,} runs, against each of {FEW:,}"
        detail = f"{each[runs]:.2f} ms against {each[FEW]:.2f} ms"
        return [*figures_of(stores, TARGETS), Figure(title, each[runs] / each[FEW], detail=detail)]


if __name__ == "__main__":
    report(measure(*map(int, sys.argv[1:])))
