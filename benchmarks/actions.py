"""How well `diff --actions` tells tau-bench's failed trials from its passing ones."""

import json
from collections import defaultdict
from itertools import permutations

from figure import Figure, report
from loopback import ROOT

from unspool.analysis.actions import diff_actions
from unspool.analysis.load import from_bytes
from unspool.importers.detection import read_runs
from unspool.importers.run_bytes import run_bytes
from unspool.settings import Settings

TRIALS = ROOT.parent / "shared" / "samples" / "transcripts" / "tau-bench-airline-trials.jsonl"
READ_ONLY = ("think", "calculate", "transfer_to_human_agents")


def flags() -> dict[bool, list[bool]]:
    """For failed and for passing trials: whether each differs from a passing one of its task.

    A failed trial is held against the first passing one, and the passing ones against each other.
    """
    tasks = defaultdict(list)
    for line in TRIALS.read_bytes().splitlines():
        trial, (foreign,) = json.loads(line), read_runs(line, TRIALS.name)
        run = from_bytes(run_bytes(foreign, Settings()), prices={})
        tasks[trial["task_id"]].append((trial["reward"] == 1, run))
    found: dict[bool, list[bool]] = {True: [], False: []}
    for trials in tasks.values():
        passing = [run for passed, run in trials if passed]
        failed = [(passing[0], run) for passed, run in trials if passing and not passed]
        for passed, pairs in ((False, failed), (True, permutations(passing, 2))):
            found[passed] += [not diff_actions(*pair, READ_ONLY).same for pair in pairs]
    return found


def measure() -> list[Figure]:
    if not TRIALS.exists():
        print(f"not measured: {TRIALS.name} is not here")
        return []
    found = flags()

    def share(what: str, flagged: list[bool], target: int, at_least: bool) -> Figure:
        detail = f"{sum(flagged)} of {len(flagged)}"
        return Figure(what, 100 * sum(flagged) / len(flagged), target, "%", at_least, detail)

    return [
        share("failed trials that --actions flags", found[False], 75, at_least=True),
        share("pairs of passing trials that it flags", found[True], 10, at_least=False),
    ]


if __name__ == "__main__":
    report(measure())
