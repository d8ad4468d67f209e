import orders
from orders import LATER, PROMPT, pay_back
from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage


@tool(context=True)
async def refund(order: int, tool_context: ToolContext) -> str:
    """Refund an order."""
    tool_context.agent.state.set("refunded", order)
    return pay_back(order)


def desk():
    options = {"model": OpenAIModel(model_id="gpt-4o-mini"), "callback_handler": None}
    billing = Agent(name="billing", tools=[tool(orders.stock), refund], **options)
    asking = billing.as_tool(name="ask_billing", preserve_context=True)
    session = SnapshotSessionManager("chat-7", storage=LocalFileStorage("sessions"))
    return Agent(name="triage", tools=[asking], session_manager=session, **options), billing


def main():
    agent, billing = desk()
    return [str(agent(PROMPT)), billing.state.get(), str(agent(LATER))]


def __getattr__(name):
    if name == "agent":
        return desk()[0]
    raise AttributeError(name)


if __name__ == "__main__":
    print(main())
