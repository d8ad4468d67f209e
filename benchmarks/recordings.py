"""Runs for the benchmarks that read, made by the real recorder from requests through httpx."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

import unspool

_URL = "https://api.openai.com/v1/chat/completions"
_SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
TOOLS = ("lookup_order", "track_parcel")


def _answer(request: httpx.Request) -> httpx.Response:
    return httpx.Response(200, json=request.extensions["reply"])


# It answers in this process: no socket is opened.
_client = httpx.Client(transport=httpx.MockTransport(_answer), trust_env=False)


def ask(question: str, answer: str, calls: Iterable[tuple[str, str]] = ()) -> None:
    """One model call. `calls` are the tools that the reply asks for, each with its query."""
    message: dict[str, Any] = {"role": "assistant", "content": answer}
    for name, query in calls:
        function = {"name": name, "arguments": json.dumps({"query": query})}
        call = {"id": f"call_{os.urandom(8).hex()}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    choice = {"message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 900, "completion_tokens": 40}
    tools = [{"type": "function", "function": {"name": n, "parameters": _SCHEMA}} for n in TOOLS]
    body = {"model": "gpt-4.1", "messages": [{"role": "user", "content": question}], "tools": tools}
    reply = {"model": "gpt-4.1", "choices": [choice], "usage": usage}
    _client.post(_URL, json=body, extensions={"reply": reply})


def use(name: str, query: str, result: Any) -> None:
    """One tool call, which raises `result` if that is an exception. The program carries on."""

    def tool(query: str) -> Any:
        if isinstance(result, Exception):
            raise result
        return result

    with suppress(Exception):
        unspool.tool(tool, name=name)(query)


class Template:
    """A short recording to copy, where recording a whole store would take too long.

    Its model and tool calls take turns, and have the placeholders `<asked N>` and `<answer N>`.
    """

    def __init__(self, folder: Path, spans: int) -> None:
        with unspool.run("support", dir=folder) as run:
            for number in range(0, spans, 2):
                ask(f"<asked {number}>", f"<answer {number}>")
                use(TOOLS[0], f"<asked {number + 1}>", {"text": f"<answer {number + 1}>"})
        self._lines = [*map(json.loads, Path(run).read_text().splitlines())]

    def copy(self, id: str, started: float, texts: list[tuple[str, str]]) -> list[bytes]:
        """The lines of another run. `texts` has what was asked and answered in each span."""
        began, ids, lines = self._lines[0]["time"], {}, []
        for line in self._lines:
            line = line | ({"time": started + line["time"] - began} if "time" in line else {})
            if line["type"] == "run":
                line["id"] = id
            elif line.get("span"):
                line["span"] = ids.setdefault(line["span"], os.urandom(8).hex())
            lines.append(json.dumps(line, separators=(",", ":")))
        text = "\n".join(lines)
        for number, (asked, answer) in enumerate(texts):
            text = text.replace(f"<asked {number}>", asked).replace(f"<answer {number}>", answer)
        return [f"{line}\n".encode() for line in text.split("\n")]
