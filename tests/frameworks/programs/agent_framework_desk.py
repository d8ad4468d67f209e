import asyncio

from agent_framework import Agent, FileHistoryProvider
from agent_framework.openai import OpenAIChatCompletionClient
from orders import LATER, PROMPT, pay_back, stock


async def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


def desk():
    client = OpenAIChatCompletionClient(model="gpt-4o-mini")
    billing = Agent(client, "Refund.", name="billing", tools=[stock, refund])
    tools, history = [billing.as_tool(name="ask_billing")], FileHistoryProvider("history")
    return Agent(client, "Route.", name="triage", tools=tools, context_providers=[history])


agent = desk()


async def chat():
    agent = desk()
    session = agent.create_session(session_id="chat-7")
    first = await agent.run(PROMPT, session=session)
    streamed = agent.run(LATER, session=session, stream=True)
    return first.text, "".join([update.text async for update in streamed])


def main():
    return asyncio.run(chat())


if __name__ == "__main__":
    print(main())
