import asyncio

from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.memory import Memory
from llama_index.core.workflow import Context
from llama_index.llms.openai import OpenAI
from orders import LATER, PROMPT, pay_back, stock


async def refund(ctx: Context, order: int) -> str:
    """Refund an order."""
    await ctx.store.set("refunded", order)
    return pay_back(order)


def desk():
    llm = OpenAI("gpt-4o-mini", additional_kwargs={"stream_options": {"include_usage": True}})
    options = {"llm": llm, "description": "Of the desk."}
    billing = FunctionAgent(name="billing", tools=[stock, refund], can_handoff_to=[], **options)
    return AgentWorkflow([FunctionAgent(name="triage", **options), billing], root_agent="triage")


agent = desk()


async def chat():
    agent = desk()
    memory = Memory.from_defaults("chat-7", async_database_uri="sqlite+aiosqlite:///memory.db")
    first = agent.run(PROMPT, memory=memory)
    answers = [str(await first), await first.ctx.store.get("refunded")]
    return [*answers, str(await agent.run(LATER, memory=memory))]


def main():
    return asyncio.run(chat())


if __name__ == "__main__":
    print(main())
