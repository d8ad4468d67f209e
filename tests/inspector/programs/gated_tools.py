"""Two parallel tools, each of which ends only when the file named after its city exists."""

import asyncio
from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
async def get_weather(city: str) -> str:
    """Look up the weather in a city."""
    while not Path(city).exists():
        await asyncio.sleep(0.02)
    return f"{city} is sunny"


agent = Agent(name="Weather", model="gpt-4o-mini", tools=[get_weather])
print(Runner.run_sync(agent, "Compare Paris and Tokyo.").final_output)
