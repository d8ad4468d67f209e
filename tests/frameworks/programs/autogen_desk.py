import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import SourceMatchTermination
from autogen_agentchat.teams import Swarm
from autogen_agentchat.tools import AgentTool
from autogen_ext.models.openai import OpenAIChatCompletionClient
from orders import PROMPT, pay_back, stock


async def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


def desk():
    model = OpenAIChatCompletionClient(model="gpt-4o-mini")
    policy = AgentTool(AssistantAgent("ask_policy", model))
    billing = AssistantAgent("billing", model, tools=[stock, refund, policy], max_tool_iterations=5)
    triage = AssistantAgent("triage", model, handoffs=["billing"])
    return Swarm(
        [triage, billing], name="desk", termination_condition=SourceMatchTermination(["billing"])
    )


agent = desk()


def main():
    return asyncio.run(desk().run(task=PROMPT)).messages[-1].content


if __name__ == "__main__":
    print(main())
