"""`streamed_chat.py TURNS [marked]`: an Agents SDK chat with a 20 kB prompt and 20 tools."""

import asyncio
import json
import sys

from agent_calls import mark
from agents import Agent, FunctionTool, Runner
from texts import Texts

texts = Texts()


async def look_up(context, arguments):
    return f"{json.loads(arguments)}: {texts.of(200)}"


def tool(number):
    fields = {name: {"type": "string", "description": texts.of(60)} for name in ("city", "day")}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    name = f"desk_{number}" if number else "get_weather"
    return FunctionTool(name, texts.of(200), schema, look_up)


async def main(turns):
    tools = [tool(number) for number in range(20)]
    agent = Agent("Desk", instructions=texts.of(20_000), model="gpt-4o-mini", tools=tools)
    history = []
    for number in range(turns + 1):  # The first loads the rest of the SDK.
        history.append({"role": "user", "content": f"Question {number}. {texts.of(200)}"})
        result = Runner.run_streamed(agent, history)
        async for _ in result.stream_events():
            pass
        history = result.to_input_list()
        if number in (0, turns):
            mark(first=not number)


asyncio.run(main(int(sys.argv[1])))
