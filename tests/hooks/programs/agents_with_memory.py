"""The Agents SDK with a handoff, a guardrail, a session, a context and a stream."""

import asyncio

from agents import (
    Agent,
    GuardrailFunctionOutput,
    RunContextWrapper,
    Runner,
    SQLiteSession,
    function_tool,
    input_guardrail,
    set_tracing_disabled,
)
from effects import effect


class Memory(SQLiteSession):
    async def add_items(self, items):
        effect("session write")
        await super().add_items(items)


@function_tool
def refund(wrapper: RunContextWrapper[dict], order: int) -> str:
    """Refund an order."""
    effect(f"tool refund {order}")
    wrapper.context["refunded"] = order
    return "refunded"


@input_guardrail(run_in_parallel=False)
def polite(wrapper, agent, input):
    return GuardrailFunctionOutput(None, False)


async def main():
    billing = Agent("Billing", model="gpt-4o-mini", tools=[refund])
    triage = Agent("Triage", model="gpt-4o-mini", handoffs=[billing], input_guardrails=[polite])
    options = {"session": Memory("s"), "context": {}}
    print((await Runner.run(triage, "billing 7", **options)).final_output, options["context"])
    result = Runner.run_streamed(billing, "order 8", **options)
    async for _ in result.stream_events():
        pass
    print(result.final_output, options["context"])


set_tracing_disabled(True)
asyncio.run(main())
