"""What the integrations add to the start of a program that imports none of their libraries."""

import sys
import tempfile

from costs import VALGRIND, instructions_of
from figure import Figure, report

from unspool.hooks.registry import libraries

PROGRAM = "import unspool; unspool.init(); unspool.traced(lambda: 1)()"


def count(**settings: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        env = {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder} | settings
        found = instructions_of(sys.executable, "-c", PROGRAM, env=env)
    return sum(each[-1] for each in found.values()) / 1e6


def measure() -> list[Figure]:
    if VALGRIND is None:
        print("not measured: it needs valgrind")
        return []
    names = sorted({integration.name for integration in libraries()})
    on, off = count(), count(UNSPOOL_INTEGRATIONS=",".join(f"-{name}" for name in names))
    return [
        Figure(
            f"instructions of a program of one span with all {len(names)} integrations on, "
            "against all off",
            on / off,
            1.01,
            detail=f"{on:.1f} million against {off:.1f}",
        )
    ]


if __name__ == "__main__":
    report(measure())
