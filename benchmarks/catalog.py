"""`ls` and `search` as whole commands, on a large indexed store with one run still growing."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figure import Figure, report

import unspool
from unspool.store.locate import run_path
from unspool.store.writer import RunWriter

SPANS_PER_RUN = 20
ROUNDS = 9
UNSPOOL = [sys.executable, "-m", "unspool"]
COMMANDS = {
    "ls": [*UNSPOOL, "ls"],
    "search (a common word)": [*UNSPOOL, "search", "refund"],
    "search (a rare word)": [*UNSPOOL, "search", "ticket-00042"],
}
BARE = [sys.executable, "-c", "import rich.console, click"]


def line(type_: str, at: float, **fields: object) -> bytes:
    return json.dumps({"type": type_, "time": at, **fields}).encode() + b"\n"


def span(number: int, at: float, ticket: str) -> bytes:
    """Model and tool calls in turn, each with text of its own."""
    id, text = os.urandom(8).hex(), f"Please refund {ticket}, item {os.urandom(6).hex()}."
    if number % 2:
        start = {"kind": "tool", "name": "lookup_order", "input": {"query": text}}
        output: object = {"status": "shipped", "parcel": os.urandom(6).hex()}
    else:
        said = {"messages": [{"role": "user", "parts": [{"type": "text", "text": text}]}]}
        attrs = {"provider": "openai", "usage": {"input_tokens": 900 + number, "output_tokens": 40}}
        start = {"kind": "model", "name": "gpt-4.1", "input": said, "attrs": attrs}
        attrs["model"] = "gpt-4.1"
        output = {
            "messages": [{"role": "assistant", "parts": [{"type": "text", "text": "On it."}]}]
        }
    return line("start", at, span=id, **start) + line("end", at + 0.01, span=id, output=output)


def open_run(store: Path, started: float, ticket: str) -> RunWriter:
    id = os.urandom(8).hex()
    header = line("run", started, format=1, id=id, name="support", data={})
    writer = RunWriter(run_path(store, id, started), header)
    writer.write(b"".join(span(n, started + n / 50, ticket) for n in range(SPANS_PER_RUN)))
    return writer


def fill(store: Path, runs: int, days: int) -> RunWriter:
    """Finished runs, all indexed, and one that stays open."""
    now = time.time()
    first = now - days * 86400 if days > 1 else now - now % 86400
    for number in range(runs):
        started = first + (now - first) * number / runs
        writer = open_run(store, started, f"ticket-{number:05}")
        writer.write(line("exit", started + 1, status="ok"))
        writer.close()
    growing = open_run(store, now, "ticket-open")
    seconds([*COMMANDS["search (a common word)"], "--dir", str(store)])
    return growing


def seconds(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def measure(runs: int = 10_000) -> list[Figure]:
    # As an installer does, and has done for rich and click.
    compileall.compile_dir(unspool.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"small": (100, 30), "over 30 days": (runs, 30), "in one day": (runs, 1)}
        growing = {name: fill(Path(folder, name), *size) for name, size in sizes.items()}
        times: dict[tuple[str, str], list[float]] = {}
        for _ in range(ROUNDS):
            times.setdefault(("bare", ""), []).append(seconds(BARE))
            for what, command in COMMANDS.items():
                for name, writer in growing.items():
                    writer.write(span(0, time.time(), "more") + span(1, time.time(), "more"))
                    took = seconds([*command, "--dir", str(Path(folder, name))])
                    times.setdefault((what, name), []).append(took)
    median = {key: statistics.median(values) for key, values in times.items()}
    figures = []
    for what in COMMANDS:
        for spread, targets in (("over 30 days", (2, 3)), ("in one day", (None, None))):
            ours = median[what, spread]
            peers = {
                "100 runs": median[what, "small"],
                "importing rich and click": median["bare", ""],
            }
            for (peer, theirs), target in zip(peers.items(), targets, strict=True):
                title = f"{what} with {runs:,} runs {spread}, against {peer}"
                detail = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
                figures.append(Figure(title, ours / theirs, target, detail=detail))
    return figures


if __name__ == "__main__":
    report(measure(*map(int, sys.argv[1:])))
