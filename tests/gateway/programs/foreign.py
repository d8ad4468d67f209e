"""An agent that no hook can see, when it is started with `python -I`."""

import json
import os
import sys
import urllib.error
import urllib.request

CITY = {"properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]


def ask(messages, tools):
    body = json.dumps({"model": "gpt-4o-mini", "messages": messages, "tools": tools}).encode()
    try:
        with urllib.request.urlopen(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions", body
        ) as got:
            return json.load(got)["choices"][0]["message"]
    except urllib.error.HTTPError as error:
        sys.exit(f"HTTP {error.code}, retry: {error.headers['x-should-retry']}")


messages = [{"role": "user", "content": os.environ.get("QUESTION", "Oslo?")}]
while (said := ask(messages, TOOLS if "tools" in sys.argv else [])).get("tool_calls"):
    messages.append(said)
    for call in said["tool_calls"]:
        city = json.loads(call["function"]["arguments"])["city"]
        with open("effects", "a") as log:
            log.write(city)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"sun in {city}"})
print(said["content"])
