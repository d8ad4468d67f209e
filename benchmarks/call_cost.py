"""What recording adds to a call of an Agents SDK program, in instructions, beside OpenInference.

It is a small difference between two large figures, which no clock gives steadily. In each run the
SDK's own tracing is on, and uploads to loopback.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from costs import UNSPOOL, VALGRIND, instructions_of
from figure import Figure, report
from loopback import PROGRAMS, chatting, model_server, models, sink

CALLS, TURNS = 200, 50
TARGET = 0.5


class Count(NamedTuple):
    """Of the program between its marks and in all, and of all other processes."""

    marked: int
    program: int
    others: int


def count(command: list[object], program: str, size: int, env: dict[str, str]) -> Count:
    found = instructions_of(*command, PROGRAMS / program, size, "marked", env=env)
    first, second, whole = next(
        each for line, each in found.items() if len(each) == 3 and "marked" in line
    )
    # A process that was forked from another has begun with that one's count.
    return Count(second - first, whole, sum(each[-1] for each in found.values()) - whole)


def counts_of(program: str, size: int, script: Any) -> tuple[Count, Count, Count]:
    """Bare, with unspool and with OpenInference."""
    with tempfile.TemporaryDirectory() as folder, models(script) as env, sink() as url:
        env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        theirs = [sys.executable, PROGRAMS / "with_openinference.py", url]
        commands = [sys.executable], [*UNSPOOL, "run"], theirs
        bare, ours, peer = (count(command, program, size, env) for command in commands)
    return bare, ours, peer


def launcher_alone() -> int:
    """What `unspool run` costs besides a program that makes no call, and whose run is long."""
    code = "import unspool\nfor _ in range(401): unspool.traced(id)(0)"
    with tempfile.TemporaryDirectory() as folder:
        env = {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        (program := Path(folder, "spans.py")).write_text(code)
        found = instructions_of(*UNSPOOL, "run", program, env=env)
    is_program = (line for line in found if "spans.py" in line and " -m unspool " not in line)
    return sum(each[-1] for each in found.values()) - found[next(is_program)][-1]


def launcher_of_one_turn() -> int:
    """The launcher adds up a short run, for which it loads the readers and the prices."""
    with tempfile.TemporaryDirectory() as folder, models(chatting) as env:
        env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        return count([*UNSPOOL, "run"], "streamed_chat.py", 1, env).others


def added(what: str, counts: tuple[Count, Count, Count], marked: int, fixed: int) -> Figure:
    bare, ours, theirs = (each.marked / marked / 1e6 for each in counts)
    launcher = max(0, counts[1].others - fixed) / marked / 1e6
    ours, theirs = ours - bare + launcher, theirs - bare
    return Figure(
        f"instructions added to {what}, in all processes, against OpenInference",
        ours / theirs,
        TARGET,
        detail=f"{ours:.2f} million ({launcher:.2f} in the launcher) against {theirs:.2f}, "
        f"on top of {bare:.1f}",
    )


def measure() -> list[Figure]:
    if VALGRIND is None:
        print("not measured: it needs valgrind")
        return []
    fixed, short = launcher_alone(), launcher_of_one_turn()
    calls = counts_of("agent_calls.py", CALLS, model_server.decide)
    chat = counts_of("streamed_chat.py", TURNS, chatting)
    bare, ours, theirs = ((each.program + each.others) / 1e9 for each in calls)
    return [
        added("a call", calls, CALLS - 2, fixed),
        added("a streamed turn with a 20 kB prompt and 20 tools", chat, TURNS, short),
        *(
            Figure(
                f"instructions of the whole program of {CALLS} calls {title}, against bare",
                whole / bare,
                target,
                detail=f"{whole:.2f} billion against {bare:.2f}",
            )
            for whole, title, target in (
                (ours, "with unspool", 1.10),
                (theirs, "with OpenInference", None),
            )
        ),
    ]


if __name__ == "__main__":
    report(measure())
