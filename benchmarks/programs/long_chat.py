"""`long_chat.py TURNS [flaky]`: a hand-written loop that sends its whole history on each turn.

httpx is the leanest client that people use, so recording is at its most visible beside it.
"""

import json
import os
import sys

import httpx
from texts import Texts

import unspool

texts, flaky = Texts(), "flaky" in sys.argv
SCHEMA = {"type": "object", "properties": {"ticket": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "track", "parameters": SCHEMA}}]


@unspool.tool
def track(ticket):
    found = texts.of(200)
    if flaky and ticket % 50 == 25:
        raise TimeoutError("the depot gave no answer")
    return found


def answer(call):
    try:
        content = track(**json.loads(call["function"]["arguments"]))
    except TimeoutError as error:
        content = str(error)
    return {"role": "tool", "tool_call_id": call["id"], "content": content}


messages = [{"role": "system", "content": texts.of(1000)}]
with httpx.Client(base_url=os.environ["OPENAI_BASE_URL"]) as client:
    for _ in range(int(sys.argv[1])):
        if messages[-1]["role"] != "tool":
            messages.append({"role": "user", "content": texts.of(200)})
        body = {"model": "gpt-4o-mini", "messages": messages, "tools": TOOLS}
        reply = client.post("/chat/completions", json=body).json()["choices"][0]["message"]
        messages += [reply, *map(answer, reply.get("tool_calls", ()))]
