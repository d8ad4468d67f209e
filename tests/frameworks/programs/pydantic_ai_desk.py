import asyncio

from orders import LATER, PROMPT, pay_back
from orders import stock as look_up
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel


class OutOfStock(ModelRetry):
    """Any other exception would end the run."""


def stock(order: int) -> str:
    """Look up the stock for an order."""
    try:
        return look_up(order)
    except LookupError as error:
        raise OutOfStock(str(error)) from None


def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


def desk():
    model = OpenAIChatModel("gpt-4o-mini")
    return Agent(model, name="triage"), Agent(model, name="billing", tools=[stock, refund])


agent = desk()[1]


async def chat():
    triage, billing = desk()
    first = await billing.run((await triage.run(PROMPT)).output)
    async with triage.run_stream(LATER, message_history=first.all_messages()) as later:
        return first.output, await later.get_output()


def main():
    return asyncio.run(chat())


if __name__ == "__main__":
    print(main())
