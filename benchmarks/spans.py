"""What one span costs: CPU, waiting, and the import before it. Each is the best of some rounds."""

import sys
import tempfile
from pathlib import Path

from figure import Figure, report
from loopback import PROGRAMS, models, output_of, sink

ROUNDS = 5
PEER = "OpenTelemetry SDK"
TRACERS = {
    "unspool": "unspool",
    "unspool with PII redaction": "unspool_pii",
    "the floor": "floor",
    PEER: "opentelemetry",
    "Agents SDK tracing": "agents_sdk",
    "Logfire": "logfire",
    "MLflow": "mlflow",
    "Phoenix client": "phoenix",
}
# What is measured, and the spans in one round.
WORKLOADS = {
    "tool": ("CPU per tool span (200 B)", 5000),
    "model": ("CPU per model span (10 kB)", 1000),
    "busy thread": ("median wait per span beside a CPU-bound thread", 100),
    "tasks": ("p99 wait per span in 1,000 tasks", 3000),
}
TARGETS = {
    ("tool", "unspool"): 0.3,
    ("model", "unspool"): 0.5,
    ("model", "unspool with PII redaction"): 2,
}
FIRST_SPAN = """
import unspool
with unspool.run("first"), unspool.span("call", kind="tool", input={"city": "Paris"}) as span:
    span.output = "sunny"
"""


def compare(pythons: dict[str, Path], rounds: int) -> list[Figure]:
    figures = []
    with models() as env, sink() as url, tempfile.TemporaryDirectory() as folder:
        for workload, (what, count) in WORKLOADS.items():
            best = dict.fromkeys(pythons, float("inf"))
            for name, python in [*pythons.items()] * rounds:
                program = [python, PROGRAMS / "make_spans.py", TRACERS[name], workload, count, url]
                printed = output_of(*program, env=env, cwd=folder)
                best[name] = min(best[name], float(printed.split()[-1]))
            figures += [
                Figure(
                    f"{what}, {name}, against the {PEER}",
                    seconds / best[PEER],
                    TARGETS.get((workload, name)),
                    detail=f"{seconds * 1e6:,.1f} µs against {best[PEER] * 1e6:,.1f} µs",
                )
                for name, seconds in best.items()
                if name != PEER
            ]
    return figures


def first_span() -> Figure:
    codes = {"ours": FIRST_SPAN, "theirs": "import opentelemetry.sdk.trace"}
    best = dict.fromkeys(codes, float("inf"))
    with tempfile.TemporaryDirectory() as folder:
        for name, code in [*codes.items()] * 15:
            timed = f"from time import perf_counter as now\nt = now()\n{code}\nprint(now() - t)"
            best[name] = min(
                best[name], float(output_of(sys.executable, "-c", timed, env={}, cwd=folder))
            )
    return Figure(
        f"import and first span, against importing the {PEER}",
        best["ours"] / best["theirs"],
        0.5,
        detail=f"{best['ours'] * 1000:.0f} ms against {best['theirs'] * 1000:.0f} ms",
    )


def measure(peers: dict[str, Path] | None = None) -> list[Figure]:
    """`peers` gives the Python of each further tracer."""
    ours = dict.fromkeys(list(TRACERS)[:4], Path(sys.executable))
    return [*compare(ours | (peers or {}), 3 if peers else ROUNDS), first_span()]


if __name__ == "__main__":
    report(measure())
