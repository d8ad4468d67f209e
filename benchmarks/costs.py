"""What a command costs, with all the processes that it starts."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

UNSPOOL = [sys.executable, "-m", "unspool"]
VALGRIND = shutil.which("valgrind")
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    """`memory_mb` is the peak of the largest process."""

    cpu_s: float
    memory_mb: float


def cost_of(*command: object, env: dict[str, str], rounds: int = 1, status: int = 0) -> Cost:
    """CPU time and not the clock's, as other work on the machine changes that far less."""
    inherited = {name: value for name, value in os.environ.items() if "UNSPOOL_" not in name}
    costs = []
    for _ in range(rounds):
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [*map(str, command)], env=inherited | env, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, ending, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(ending)
            if process.returncode != status:
                errors.seek(0)
                raise SystemExit(f"{command} failed:\n{errors.read().decode()}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_BYTES / 1e6))
    return min(costs)


def instructions_of(*command: object, env: dict[str, str]) -> dict[str, list[int]]:
    """By each process's command line, in rising order. Load on the machine hardly moves them."""
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--tool=cachegrind",
            "--cache-sim=no",
            "--trace-children=yes",
            "--fair-sched=yes",
        ]
        counting = [VALGRIND, *options, f"--cachegrind-out-file={folder}/%p"]
        cost_of(*counting, *command, env=env | {"PYTHONHASHSEED": "0"})
        counts = defaultdict(list)
        for text in (path.read_text(errors="replace") for path in Path(folder).iterdir()):
            fields = dict(re.findall(r"(?m)^(cmd|summary): (.*)", text))
            counts[fields["cmd"]].append(int(fields["summary"]))
    return {line: sorted(each) for line, each in counts.items()}
