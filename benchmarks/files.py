"""What keeping files costs in a repository of 20,000, against git and against a copy."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from figure import Figure, report
from loopback import PROGRAMS, output_of
from texts import Texts
from whole_program import UNSPOOL

from unspool.launch.scratch.world import best_rung

FILES = 20_000
ROUNDS = 7
PROGRAM = PROGRAMS / "in_a_project.py"
COPY = "against `cp -a`"
GIT = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]


class Times(NamedTuple):
    start: float
    call: float
    command: float
    exit: float


def repository(folder: Path, files: int) -> Path:
    for number in range(files):
        (path := folder / f"{number // 40}/{number}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Texts(number).of(2000))
    time.sleep(1)  # Git reads a file again for as long as its time is that of the index.
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["repack", "-ad"]):
        subprocess.run([*GIT, *words], cwd=folder, check=True, capture_output=True)
    return folder


def time_of(*command: object, cwd: Path) -> float:
    began = time.perf_counter()
    output_of(*command, env={}, cwd=cwd)
    return time.perf_counter() - began


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, small = repository(folder / "large", FILES), repository(folder / "small", 1)
        env = {"UNSPOOL_DIR": f"{name}/store", "XDG_CONFIG_HOME": name}
        rounds: dict[str, list[Times]] = {}
        statuses, copies = [], []

        def timed(label: str, *command: object, cwd: Path) -> None:
            started = time.time()
            began, call, each, ended = map(float, output_of(*command, env=env, cwd=cwd).split())
            rounds.setdefault(label, []).append(
                Times(began - started, call, each, time.time() - ended)
            )

        for _ in range(ROUNDS):
            statuses.append(time_of("git", "status", cwd=large))
            copies.append(time_of("cp", "-a", large, "copy", cwd=folder))
            shutil.rmtree(folder / "copy")
            timed("bare", sys.executable, PROGRAM, cwd=large)
            timed("small", *UNSPOOL, "run", PROGRAM, cwd=small)
            timed("small replay", *UNSPOOL, "replay", "last", cwd=small)
            timed("large", *UNSPOOL, "run", PROGRAM, cwd=large)
            timed("replay", *UNSPOOL, "replay", "last", cwd=large)
        rung, _ = best_rung(str(large))
    best = {label: Times(*map(min, zip(*times, strict=True))) for label, times in rounds.items()}
    bare, small, small_replay, large, replay = best.values()
    status, copy = min(statuses), min(copies)

    def against(what: str, ours: float, theirs: float, target: float | None) -> Figure:
        detail = f"{ours * 1000:,.3g} ms against {theirs * 1000:,.3g} ms"
        return Figure(what, ours / theirs, target, detail=detail)

    own = replay.start - small_replay.start
    added = "added to {}, against `git status`".format
    return [
        against(added("the start by these files"), large.start - small.start, status, 3),
        against(added("the start in all"), large.start - bare.start, status, None),
        against(added("the exit by these files"), large.exit - small.exit, status, None),
        against(added("a command"), large.command - bare.command, status, 1.5),
        against("a tool call here, against beside one file", large.call, small.call, 1.1),
        against(f"added to a replay's start by these files, on `{rung}`, {COPY}", own, copy, 0.25),
        against(f"a replay's whole start, {COPY}", replay.start, copy, None),
    ]


if __name__ == "__main__":
    report(measure())
