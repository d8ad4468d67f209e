"""`make_spans.py TRACER WORKLOAD COUNT SINK` prints the seconds that one span takes."""

import asyncio
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import tracers
from texts import Texts

WARM_UP = 20


def tool_calls(count):
    texts = Texts()
    return [("tool", {"query": texts.of(90), "limit": n}, texts.of(100)) for n in range(count)]


def model_calls(count):
    texts = Texts()

    def prompt():
        said = [("system", 3000), ("user", 2000), ("assistant", 2000), ("user", 2000)]
        return {"messages": [{"role": role, "content": texts.of(size)} for role, size in said]}

    return [("model", prompt(), texts.of(1000)) for _ in range(count)]


def cpu(tracer, calls):
    """Of all threads, until the last span is stored or sent."""
    with tracer as span:
        for call in calls[:WARM_UP]:
            span(*call)
        began = time.process_time()
        for call in calls[WARM_UP:]:
            span(*call)
    return (time.process_time() - began) / (len(calls) - WARM_UP)


def timed(span, call):
    began = time.perf_counter()
    span(*call)
    return time.perf_counter() - began


def beside_a_busy_thread(tracer, calls):
    """The median wait of a thread that has just woken, as after a model call."""
    done = threading.Event()

    def spin():
        while not done.is_set():
            sum(range(1000))

    waits = []
    with tracer as span:
        threading.Thread(target=spin).start()
        try:
            for call in calls:
                time.sleep(0.001)
                waits.append(timed(span, call))
        finally:
            done.set()
    return statistics.median(waits)


def in_a_thousand_tasks(tracer, calls):
    """The 99th percentile of the time for which a span holds the event loop."""
    waits = []

    async def task(span, share):
        for call in share:
            await asyncio.sleep(0)
            waits.append(timed(span, call))

    async def all_tasks(span):
        await asyncio.gather(*(task(span, calls[n::1000]) for n in range(1000)))

    with tracer as span:
        asyncio.run(all_tasks(span))
    return statistics.quantiles(waits, n=100)[-1]


WORKLOADS = {
    "tool": (cpu, tool_calls),
    "model": (cpu, model_calls),
    "busy thread": (beside_a_busy_thread, tool_calls),
    "tasks": (in_a_thousand_tasks, tool_calls),
}

if __name__ == "__main__":
    name, workload, count, sink = sys.argv[1:]
    measure, calls = WORKLOADS[workload]
    with tempfile.TemporaryDirectory() as folder:
        print(measure(getattr(tracers, name)(Path(folder), sink), calls(int(count))))
