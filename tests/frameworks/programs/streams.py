"""Streams that are opened or left in an unusual way. The argument names one."""

import asyncio
import sys

from orders import LATER

MODEL = "gpt-4o-mini"


def crewai_crew():
    from crewai import Agent, Crew, Task

    agent = Agent(role="billing", goal="Help.", backstory="Of the desk.", llm=f"openai/{MODEL}")
    task = Task(description=LATER, expected_output="An answer.", agent=agent)
    list(Crew(agents=[agent], tasks=[task], stream=True).kickoff())


def crewai_flow():
    from crewai.flow import Flow, start

    class Desk(Flow):
        @start()
        def answer(self):
            return "Bye."

    async def main():
        async for _ in await Desk(stream=True).kickoff_async():
            pass

    asyncio.run(main())


def smolagents_abandoned():
    from smolagents import OpenAIServerModel, ToolCallingAgent

    agent = ToolCallingAgent([], OpenAIServerModel(MODEL), verbosity_level=-1)
    next(agent.run(LATER, stream=True))


globals()[sys.argv[1]]()
