import sys

from orders import PROMPT, pay_back
from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel


@tool(context=True)
def refund(order: int, tool_context: ToolContext) -> str:
    """Refund an order."""
    return pay_back(order) if tool_context.interrupt("approval") == "yes" else "declined"


agent = Agent(model=OpenAIModel(model_id="gpt-4o-mini"), tools=[refund], callback_handler=None)
(waiting,) = agent(PROMPT).interrupts
if "answer" in sys.argv:
    print(agent([{"interruptResponse": {"interruptId": waiting.id, "response": "yes"}}]))
