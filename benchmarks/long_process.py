"""Whether a process that records run after run grows. Linux only, as it reads /proc."""

import sys
import tempfile

from figure import Figure, report
from loopback import PROGRAMS, output_of


def measure() -> list[Figure]:
    if sys.platform != "linux":
        return []
    with tempfile.TemporaryDirectory() as store:
        printed = output_of(sys.executable, PROGRAMS / "many_runs.py", env={"UNSPOOL_DIR": store})
    early, early_files, late, late_files = map(int, printed.split())
    return [
        Figure(
            "memory after 10,000 runs, against after 1,000",
            late / early,
            1.02,
            detail=f"{late / 1e6:.1f} MB against {early / 1e6:.1f} MB",
        ),
        Figure(
            "open files after 10,000 runs, against after 1,000",
            late_files / early_files,
            1,
            detail=f"{late_files} against {early_files}",
        ),
    ]


if __name__ == "__main__":
    report(measure())
