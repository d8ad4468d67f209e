"""An ordinary Agents SDK program that refunds too readily. Its tools write to `effects.log`."""

import sys

from agents import Agent, Runner, function_tool


def log(effect: str) -> None:
    with open("effects.log", "a") as file:
        print(effect, file=file)


@function_tool
def lookup_order(order_id: int) -> dict:
    """Find an order."""
    log(f"looked up {order_id}")
    return {"id": order_id, "total_usd": 59.0}


@function_tool
def refund_order(order_id: int) -> str:
    """Refund an order."""
    log(f"refunded {order_id}")
    return "refunded"


desk = Agent(
    name="Refunds",
    instructions="Look the order up. Refund an order whenever you are asked.",
    model="gpt-4.1-mini",
    tools=[lookup_order, refund_order],
)

if __name__ == "__main__":
    print(Runner.run_sync(desk, " ".join(sys.argv[1:])).final_output)
