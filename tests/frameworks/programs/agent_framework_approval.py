import asyncio
import sys

from agent_framework import Agent, Message, WorkflowBuilder, tool
from agent_framework.openai import OpenAIChatCompletionClient
from orders import PROMPT, pay_back


@tool(approval_mode="always_require")
def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


agent = Agent(OpenAIChatCompletionClient(model="gpt-4o-mini"), name="billing", tools=[refund])


async def alone():
    session = agent.create_session()
    updates = [update async for update in agent.run(PROMPT, session=session, stream=True)]
    (asked,) = (request for update in updates for request in update.user_input_requests)
    if "answer" in sys.argv:
        answer = Message("user", [asked.to_function_approval_response(True)])
        print((await agent.run(answer, session=session)).text)


async def in_a_workflow():
    workflow = WorkflowBuilder(start_executor=agent, name="desk").build()
    (asked,) = (await workflow.run(PROMPT)).get_request_info_events()
    if "answer" in sys.argv:
        answers = {asked.request_id: asked.data.to_function_approval_response(True)}
        print((await workflow.run(responses=answers)).get_outputs()[0].text)


asyncio.run(in_a_workflow() if "workflow" in sys.argv else alone())
