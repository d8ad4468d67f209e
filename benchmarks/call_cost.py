"""What recording adds to a call of an Agents SDK program, in instructions, beside OpenInference.

It is a small difference between two large figures, which no clock gives steadily. In each run the
SDK's own tracing is on, and uploads to loopback.
"""

import sys
import tempfile
from typing import NamedTuple

from costs import UNSPOOL, VALGRIND, instructions_of
from figure import Figure, report
from loopback import PROGRAMS, long_chat_model, models, sink

CALLS = 200
PROGRAM = PROGRAMS / "agent_calls.py"


class Count(NamedTuple):
    """Of the program between its marks and in all, and of all other processes."""

    calls: int
    program: int
    others: int


def count(*command: object, env: dict[str, str]) -> Count:
    found = instructions_of(*command, PROGRAM, CALLS, "marked", env=env)
    first, second, program = next(
        each for line, each in found.items() if len(each) == 3 and "marked" in line
    )
    # A process that was forked from another has begun with that one's count.
    return Count(second - first, program, sum(each[-1] for each in found.values()) - program)


def launcher_alone(env: dict[str, str]) -> int:
    """What `unspool run` costs besides the program, where that makes two model calls."""
    program = [PROGRAMS / "long_chat.py", 2]
    found = instructions_of(*UNSPOOL, "run", *program, env=env)
    is_program = (line for line in found if "long_chat" in line and " -m unspool " not in line)
    return sum(each[-1] for each in found.values()) - found[next(is_program)][-1]


def measure() -> list[Figure]:
    if VALGRIND is None:
        print("not measured: it needs valgrind")
        return []
    with tempfile.TemporaryDirectory() as folder:
        store = {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        with long_chat_model() as env:
            fixed = launcher_alone(env | store)
        with models() as env, sink() as url:
            counts = {
                "bare": count(sys.executable, env=env),
                "ours": count(*UNSPOOL, "run", env=env | store),
                "theirs": count(sys.executable, PROGRAMS / "with_openinference.py", url, env=env),
            }
    return figures_of(counts, fixed)


def figures_of(counts: dict[str, Count], fixed: int) -> list[Figure]:
    marked = 2 * (CALLS // 2 - 1) * 1e6
    bare, ours, theirs = (each.calls / marked for each in counts.values())
    ours += (counts["ours"].others - fixed) / marked
    whole = {name: (each.program + each.others) / 1e9 for name, each in counts.items()}
    return [
        Figure(
            "instructions added to a call, in all processes, against OpenInference",
            (ours - bare) / (theirs - bare),
            0.5,
            detail=f"{ours - bare:.2f} million against {theirs - bare:.2f}, on top of {bare:.1f}",
        ),
        *(
            Figure(
                f"instructions of the whole program of {CALLS} calls {title}, against bare",
                whole[name] / whole["bare"],
                target,
                detail=f"{whole[name]:.2f} billion against {whole['bare']:.2f}",
            )
            for name, title, target in (
                ("ours", "with unspool", 1.10),
                ("theirs", "with OpenInference", None),
            )
        ),
    ]


if __name__ == "__main__":
    report(measure())
