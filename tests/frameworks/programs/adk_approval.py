import asyncio
import sys

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionResponse, Part
from orders import PROMPT, pay_back


def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


async def main():
    tools = [FunctionTool(refund, require_confirmation=True)]
    runner = InMemoryRunner(Agent(name="billing", model="gemini-2.5-flash", tools=tools))
    whose = {"user_id": "ada", "session_id": "chat-7"}
    await runner.session_service.create_session(app_name=runner.app_name, **whose)

    async def say(part):
        message = Content(role="user", parts=[part])
        return [event async for event in runner.run_async(new_message=message, **whose)]

    events = await say(Part(text=PROMPT))
    asked = [call for event in events for call in event.get_function_calls()][-1]
    if "answer" in sys.argv:
        yes = FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": True})
        print((await say(Part(function_response=yes)))[-1].content.parts[0].text)


asyncio.run(main())
