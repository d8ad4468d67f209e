"""`agent_calls.py CALLS [marked]`: an Agents SDK program. Prints when its calls began and ended."""

import asyncio
import gc
import os
import sys
import time

from agents import Agent, Runner, flush_traces, function_tool
from texts import Texts

texts = Texts()


@function_tool
async def get_weather(city: str) -> str:
    """The forecast for a city."""
    return f"{city}: {texts.of(200)}"


def mark(first=False):
    """Under valgrind, a copy that ends at once reports the instructions so far."""
    if "marked" not in sys.argv:
        return
    # Or chance decides whether a batch, or a full collection, falls between the marks.
    flush_traces()
    if "openinference" in sys.modules:
        sys.modules["opentelemetry.trace"].get_tracer_provider().force_flush()
    if first:
        gc.collect()
    if os.fork() == 0:
        os._exit(0)


async def main(calls):
    agent = Agent("Desk", instructions=texts.of(1000), model="gpt-4o-mini", tools=[get_weather])
    await Runner.run(agent, "The first call loads the rest of the SDK.")
    mark(first=True)
    began = time.time()
    for number in range(calls // 2 - 1):
        await Runner.run(agent, f"Question {number} on Paris. {Texts(number).of(200)}")
    print(began, time.time())
    mark()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
