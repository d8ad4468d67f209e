"""Prints when it began, and then what one command and one tool call take it."""

import subprocess
import time

began = time.time()

import unspool  # noqa: E402


def least_time(action: object, count: int) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(count):
            action()
        times.append((time.perf_counter() - start) / count)
    return min(times)


def command() -> None:
    subprocess.run("date +%N >> 0/0.txt", shell=True, capture_output=True, check=True)


tool = unspool.tool(lambda: 1, name="one")
print(began, least_time(tool, 400), least_time(command, 2), time.time())
