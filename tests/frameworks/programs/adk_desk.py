import asyncio

from google.adk.agents import Agent
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import AgentTool, ToolContext
from google.genai.types import Content, Part
from orders import LATER, PROMPT, pay_back, stock

MODEL = "gemini-2.5-flash"


def refund(order: int, tool_context: ToolContext) -> str:
    """Refund an order."""
    tool_context.state["refunded"] = order
    return pay_back(order)


def tell_the_model(tool, args, tool_context, error):
    return {"error": f"{type(error).__name__}: {error}"}


billing = Agent(
    name="billing",
    model=MODEL,
    instruction="Refund. So far: {refunded?}",
    tools=[stock, refund, AgentTool(Agent(name="ask_policy", model=MODEL))],
    on_tool_error_callback=tell_the_model,
    disallow_transfer_to_parent=True,
    disallow_transfer_to_peers=True,
    output_key="answer",
)
agent = Agent(name="triage", model=MODEL, instruction="Route.", sub_agents=[billing])


async def chat():
    sessions = SqliteSessionService("sessions.db")
    runner = Runner(agent=agent, app_name="desk", session_service=sessions)
    whose = {"user_id": "ada", "session_id": "chat-7"}
    await sessions.create_session(app_name="desk", **whose)
    answers = []
    for text in (PROMPT, LATER):
        message = Content(role="user", parts=[Part(text=text)])
        events = [event async for event in runner.run_async(new_message=message, **whose)]
        answers.append(events[-1].content.parts[0].text)
    return answers, (await sessions.get_session(app_name="desk", **whose)).state


def main():
    return asyncio.run(chat())


if __name__ == "__main__":
    print(main())
