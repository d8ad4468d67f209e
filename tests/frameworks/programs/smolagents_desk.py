import orders
from orders import LATER, PROMPT, pay_back
from smolagents import CodeAgent, OpenAIServerModel, ToolCallingAgent, tool


@tool
def refund(order: int) -> str:
    """Refund an order.

    Args:
        order: The order's number.
    """
    return pay_back(order)


options = {"model": OpenAIServerModel("gpt-4o-mini"), "verbosity_level": -1}
billing = CodeAgent([tool(orders.stock), refund], name="billing", description="Refunds.", **options)
agent = ToolCallingAgent([], name="triage", managed_agents=[billing], **options)


def main():
    return [str(agent.run(PROMPT)), str(agent.run(LATER, reset=False))]


if __name__ == "__main__":
    print(main())
