"""No framework: a streamed call of one SDK, and a tool loop on the other."""

import json

import orders
from anthropic import Anthropic
from openai import OpenAI
from orders import PROMPT

import unspool


@unspool.tool
def refund(order):
    return orders.pay_back(order)


TOOLS = {"stock": unspool.tool(orders.stock), "refund": refund}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}


@unspool.traced(kind="agent")
def triage(request):
    asked = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": request}]}
    with Anthropic().messages.stream(max_tokens=99, **asked) as stream:
        return "".join(stream.text_stream)


@unspool.traced(kind="agent")
def billing(request):
    messages, client = [{"role": "user", "content": request}], OpenAI()
    tools = [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in TOOLS]
    while True:
        reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=tools)
        if not (message := reply.choices[0].message).tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            try:
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            except orders.OutOfStock as error:
                result = str(error)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


agent = billing


def main():
    return billing(triage(PROMPT))


if __name__ == "__main__":
    print(main())
