import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import (
    Context,
    Event,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    Workflow,
    step,
)
from llama_index.llms.openai import OpenAI
from orders import PROMPT, pay_back


class Progress(Event):
    text: str


async def refund(ctx: Context, order: int) -> str:
    """Refund an order."""
    ctx.write_event_to_stream(Progress(text=f"looking at {order}"))
    await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(prefix="Refund?"))
    return pay_back(order)


class Closing(Workflow):
    @step
    async def ask(self, ctx: Context, ev: StartEvent) -> StopEvent:
        answer = await ctx.wait_for_event(HumanResponseEvent, InputRequiredEvent(prefix="Done?"))
        return StopEvent(result=answer.response)


async def answered(handler):
    answers = []
    async for event in handler.stream_events():
        if isinstance(event, Progress):
            print(event.text)
            if answers:  # One too many, which only a wait that was left open would take.
                handler.ctx.send_event(answers.pop())
        elif isinstance(event, InputRequiredEvent):
            answers.append(HumanResponseEvent(response="yes"))
            handler.ctx.send_event(answers[-1])
    print(await handler)


async def main():
    await answered(FunctionAgent(tools=[refund], llm=OpenAI("gpt-4o-mini")).run(PROMPT))
    await answered(Closing().run())


asyncio.run(main())
