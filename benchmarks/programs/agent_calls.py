"""`agent_calls.py CALLS`: an Agents SDK program. Prints when its calls began and ended."""

import asyncio
import sys
import time

from agents import Agent, Runner, function_tool
from texts import Texts

texts = Texts()


@function_tool
async def get_weather(city: str) -> str:
    """The forecast for a city."""
    return f"{city}: {texts.of(200)}"


async def main(calls):
    agent = Agent("Desk", instructions=texts.of(1000), model="gpt-4o-mini", tools=[get_weather])
    await Runner.run(agent, "The first call loads the rest of the SDK.")
    began = time.time()
    for number in range(calls // 2 - 1):
        await Runner.run(agent, f"Question {number} on Paris. {Texts(number).of(200)}")
    print(began, time.time())


asyncio.run(main(int(sys.argv[1])))
