"""An Agents SDK program against the zero-latency server: bare, recorded and replayed."""

import sys
import tempfile
import time
from typing import NamedTuple

from figure import Figure, report
from loopback import PROGRAMS, models, output_of

CALLS = 200
ROUNDS = 7
PROGRAM = PROGRAMS / "agent_calls.py"
UNSPOOL = [sys.executable, "-m", "unspool"]


class Times(NamedTuple):
    whole: float
    calls: float
    around: float


def timed(*command: object, env: dict[str, str]) -> Times:
    started = time.time()
    began, ended = map(float, output_of(*command, env=env).split())
    whole = time.time() - started
    return Times(whole, ended - began, whole - (ended - began))


def best(rounds: list[Times]) -> Times:
    return Times(*map(min, zip(*rounds, strict=True)))


def measure() -> list[Figure]:
    rounds: dict[str, list[Times]] = {"bare": [], "recorded": [], "replayed": []}
    with models() as env, tempfile.TemporaryDirectory() as folder:
        env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        for _ in range(ROUNDS):
            rounds["bare"].append(timed(sys.executable, PROGRAM, CALLS, env=env))
            rounds["recorded"].append(timed(*UNSPOOL, "run", PROGRAM, CALLS, env=env))
            rounds["replayed"].append(timed(*UNSPOOL, "replay", "last", env=env))
        replays = {}
        for calls in (100, 1000):
            timed(*UNSPOOL, "run", "--name", calls, PROGRAM, calls, env=env)
            replay = [[*UNSPOOL, "replay", f"last~{earlier}"] for earlier in range(3)]
            replays[calls] = best([timed(*command, env=env) for command in replay]).calls
    bare, recorded, replayed = map(best, rounds.values())

    def against_bare(what: str, ours: Times, part: str, target: float | None) -> Figure:
        mine, theirs = getattr(ours, part), getattr(bare, part)
        scale, unit = (1000 / (CALLS - 2), "ms") if part == "calls" else (1, "s")
        detail = f"{mine * scale:.2f} {unit} against {theirs * scale:.2f} {unit}"
        return Figure(f"{what}, against bare", mine / theirs, target, detail=detail)

    return [
        against_bare(f"a recorded program of {CALLS} model calls", recorded, "whole", 1.10),
        against_bare("its start and exit", recorded, "around", None),
        against_bare("its time per call", recorded, "calls", None),
        against_bare("its time per call in a replay", replayed, "calls", 1),
        Figure(
            "replaying 1,000 calls, against 100",
            replays[1000] / replays[100],
            12,
            detail=f"{replays[1000]:.2f} s against {replays[100]:.2f} s",
        ),
    ]


if __name__ == "__main__":
    report(measure())
