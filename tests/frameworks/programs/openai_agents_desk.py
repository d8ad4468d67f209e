import asyncio

import agents
from agents import Agent, Runner, SQLiteSession, function_tool
from orders import LATER, PROMPT, pay_back, stock

agents.set_tracing_disabled(True)


@function_tool
def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


billing = Agent("billing", model="gpt-4o-mini", tools=[function_tool(stock), refund])
agent = Agent("triage", model="gpt-4o-mini", handoffs=[billing])


async def chat():
    session = SQLiteSession("chat-7", "sessions.db")
    results = [await Runner.run(agent, text, session=session) for text in (PROMPT, LATER)]
    session.close()
    return [result.final_output for result in results]


def main():
    return asyncio.run(chat())


if __name__ == "__main__":
    print(main())
