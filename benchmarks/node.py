"""What the preload adds to a Node program's start, and to a call. The peer is the bare program."""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from figure import Figure, report
from loopback import PROGRAMS, long_chat_model, output_of

STARTS, ROUNDS = 15, 3
# From the start of Node's process to the first line of an ES module.
_FIRST_LINE = "console.log(performance.now());"


def pairs(program: Path, times: int, env: dict[str, str], folder: str) -> tuple[float, float]:
    """The medians of what it prints, bare and recorded. The two take turns."""
    record = [sys.executable, "-m", "unspool", "run", "--"]
    printed = [
        [float(output_of(*first, "node", program, env=env, cwd=folder)) for first in ([], record)]
        for _ in range(times)
    ]
    bare, recorded = map(median, zip(*printed, strict=True))
    return bare, recorded


def measure() -> list[Figure]:
    if not shutil.which("node"):
        return []
    figures = []
    with tempfile.TemporaryDirectory() as folder, long_chat_model() as env:
        env = env | {"UNSPOOL_DIR": f"{folder}/.unspool"}
        (first_line := Path(folder, "start.mjs")).write_text(_FIRST_LINE)
        version = output_of("node", "--version", env=env).strip()
        for what, program, times, target in (
            ("a program's start", first_line, STARTS, 60),
            ("a call of 200 kB at p50", PROGRAMS / "node_calls.mjs", ROUNDS, 2),
        ):
            bare, recorded = pairs(program, times, env, folder)
            detail = (
                f"{recorded:.1f} ms, bare {bare:.1f} ms: {recorded / bare:.2f}×; Node {version}"
            )
            what = f"Node's preload, added to {what}"
            figures.append(Figure(what, recorded - bare, target, " ms", detail=detail))
    return figures


if __name__ == "__main__":
    report(measure())
