"""An ordinary Agents SDK program, which knows nothing of unspool. Its refund tool is broken."""

import sys

from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, input_guardrail
from pydantic import BaseModel


class Order(BaseModel):
    id: int
    charges: int
    total_usd: float


@input_guardrail(run_in_parallel=False)
def no_passwords(context, agent, text):
    found = "password" in str(text).lower()
    return GuardrailFunctionOutput(output_info={"password": found}, tripwire_triggered=found)


@function_tool
def lookup_order(order_id: int) -> Order:
    """Find an order."""
    return Order(id=order_id, charges=2, total_usd=59.0)


@function_tool
def refund_order(order_id: int) -> str:
    """Refund an order."""
    raise ConnectionError("payment gateway is down")


billing = Agent(
    name="Billing",
    instructions="Look the order up, and refund any double charge.",
    model="gpt-4.1-mini",
    tools=[lookup_order, refund_order],
)
products = Agent(name="Products", instructions="Answer product questions.", model="gpt-4.1-mini")
triage = Agent(
    name="Triage",
    instructions="Send the customer to the right desk.",
    model="gpt-4o-mini",
    handoffs=[products, billing],
    input_guardrails=[no_passwords],
)

if __name__ == "__main__":
    question = " ".join(sys.argv[1:]) or "Billing question: order 1042 was charged twice."
    print(Runner.run_sync(triage, question).final_output)
