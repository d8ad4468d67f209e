"""An eval of unchanged cases, against replaying the same runs one by one."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from figure import Figure, report
from loopback import ROOT, models, output_of
from whole_program import UNSPOOL

CASES = 30


def measure() -> list[Figure]:
    with models() as env, tempfile.TemporaryDirectory() as folder:
        env |= {"UNSPOOL_DIR": f"{folder}/store", "XDG_CONFIG_HOME": folder}
        env["UNSPOOL_ALLOW_WRITES"] = "effects.log"  # Or it could show no tool that ran.
        shutil.copy(ROOT / "examples" / "refunds.py", folder)

        def unspool(*words: object) -> str:
            return output_of(*UNSPOOL, *words, env=env, cwd=folder)

        for order in range(CASES):
            unspool("run", "refunds.py", f"Order {order} was charged twice.")
        runs = [run["id"] for run in json.loads(unspool("ls", "--json", "--limit", CASES))]
        unspool("keep", *runs, "--suite", "all")
        effects = Path(folder, "effects.log").read_text()
        began = time.monotonic()
        for run in runs:
            unspool("replay", run)
        replayed = time.monotonic()
        totals = json.loads(unspool("eval", "all", "--jobs", 2, "--json"))["totals"]
        one_by_one, together = replayed - began, time.monotonic() - replayed
        if totals["same"] != CASES or Path(folder, "effects.log").read_text() != effects:
            raise SystemExit(f"the cases were not all served: {totals}")
    what = f"an eval of {CASES} unchanged cases with --jobs 2, against replaying them"
    detail = f"{together:.1f} s against {one_by_one:.1f} s"
    return [
        Figure(what, together / one_by_one, 0.6, detail=detail),
        Figure("its live calls", totals["live_calls"], 0, unit=""),
    ]


if __name__ == "__main__":
    report(measure())
