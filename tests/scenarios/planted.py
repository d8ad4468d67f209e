"""Requests with planted causes in four APIs, and a noisy model that refuses an invalid one."""

import json
import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.request import Request, urlopen

from local_server import LocalServer

import unspool
from unspool.model.messages import Message, Part, Reply, Usage
from unspool.providers import wire_for

PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/gemini-2.5-flash:generateContent",
}
REQUEST = "Please refund order 3007."
REFUND = ("refund_order", {"order_id": 3007})
_WHO = ["A parcel", "Each invoice", "The depot", "Our courier", "Every refund", "A gift card"]
_WHAT = ["is checked", "gets a label", "may be delayed", "is recorded", "needs a signature"]
_WHEN = ["on Mondays", "abroad", "in winter", "before noon", "after a strike", "twice a year"]
_HOW = ["by hand", "in the north", "as agreed", "without a fee", "if it rains"]


@dataclass
class Case:
    """Lists of sentences. A `record` is a tool's JSON, and a `page` another's lines."""

    instructions: list = field(default_factory=lambda: ["You work at a shop's desk."])
    description: list = field(default_factory=lambda: ["Searches the policy."])
    earlier_question: list = field(default_factory=lambda: ["Do you ship abroad?"])
    earlier_answer: list = field(default_factory=lambda: ["We do."])
    question: list = field(default_factory=lambda: [REQUEST])
    record: dict = field(default_factory=lambda: {"id": 3007, "status": "delivered"})
    page: list = field(default_factory=lambda: ["Parcels are insured."])
    causes: list = field(default_factory=list)


def planted_case(seed, causes, size=150):
    """The causes are drawn like the other pieces, so that no wording gives them away."""
    draw, case = random.Random(seed), Case()
    sentences = [f"{a} {b} {c} {d}." for a in _WHO for b in _WHAT for c in _WHEN for d in _HOW]
    lists = [value for name, value in vars(case).items() if name not in ("record", "causes")]
    added = []
    for number, sentence in enumerate(draw.sample(sentences, size - 10)):
        place = draw.choices([*lists, case.record], [5, 1, 1, 2, 1, 5, 3])[0]
        if place is not case.record:
            place.insert(draw.randrange(len(place) + 1), sentence)
        elif draw.random() < 0.5:
            place[f"note_{number}"] = sentence
        else:
            place[f"flag_{number}"], sentence = True, f'"flag_{number}": true'
        added.append(sentence)
    case.causes = draw.sample(added, causes)
    return case


def body_of(case, api):
    order = {"type": "object", "properties": {"order_id": {"type": "integer"}}}
    query = {"type": "object", "properties": {"query": {"type": "string"}}}
    tools = [
        ("lookup_order", "Finds an order.", order),
        ("search_policy", " ".join(case.description), query),
        ("refund_order", "Refunds an order.", order),
    ]
    system = " ".join(case.instructions)
    said = [" ".join(each) for each in (case.earlier_question, case.earlier_answer, case.question)]
    calls = [
        ("c1", "lookup_order", {"order_id": 3007}, json.dumps(case.record)),
        ("c2", "search_policy", {"query": "refunds"}, "\n".join(case.page)),
    ]
    return _WRITERS[api](system, tools, said, calls)


def _chat_turns(said):
    return [{"role": r, "content": t} for r, t in zip(("user", "assistant", "user"), said)]  # noqa: B905


def _chat(system, tools, said, calls):
    messages = [{"role": "system", "content": system}, *_chat_turns(said)]
    for id, name, given, result in calls:
        call = {"name": name, "arguments": json.dumps(given)}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": id, "content": result},
        ]
    functions = [{"name": n, "description": d, "parameters": p} for n, d, p in tools]
    offered = [{"type": "function", "function": each} for each in functions]
    return {"model": "gpt-4o-mini", "messages": messages, "tools": offered}


def _responses(system, tools, said, calls):
    items = _chat_turns(said)
    for id, name, given, result in calls:
        items += [
            {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(given)},
            {"type": "function_call_output", "call_id": id, "output": result},
        ]
    offered = [
        {"type": "function", "name": n, "description": d, "parameters": p} for n, d, p in tools
    ]
    return {"model": "gpt-4o-mini", "instructions": system, "input": items, "tools": offered}


def _anthropic(system, tools, said, calls):
    messages = _chat_turns(said)
    for id, name, given, result in calls:
        use = {"type": "tool_use", "id": id, "name": name, "input": given}
        told = {
            "type": "tool_result",
            "tool_use_id": id,
            "content": [{"type": "text", "text": result}],
        }
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [told]}]
    return {
        "model": "claude-haiku-4-5",
        "max_tokens": 1000,
        "system": [{"type": "text", "text": system}],
        "messages": messages,
        "tools": [{"name": n, "description": d, "input_schema": p} for n, d, p in tools],
    }


def _gemini(system, tools, said, calls):
    roles = ("user", "model", "user")
    contents = [{"role": r, "parts": [{"text": t}]} for r, t in zip(roles, said, strict=True)]
    for _, name, given, result in calls:
        response = json.loads(result) if result.startswith("{") else {"result": result}
        contents += [
            {"role": "model", "parts": [{"functionCall": {"name": name, "args": given}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": name, "response": response}}]},
        ]
    declared = [{"name": n, "description": d, "parameters": p} for n, d, p in tools]
    return {
        "systemInstruction": {"parts": [{"text": system}]},
        "contents": contents,
        "tools": [{"functionDeclarations": declared}],
    }


_WRITERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}


def text_in(prompt):
    """All that a model reads of a request."""
    parts = [part for message in prompt.messages for part in message.parts]
    given = [json.dumps(part.arguments) for part in parts if part.arguments]
    described = [f"{tool.description} {json.dumps(tool.parameters)}" for tool in prompt.tools]
    return "\n".join([*described, *(part.text or "" for part in parts), *given])


def obeying(causes):
    """Whether to refund: with any of the causes, or always if there is none, but only if asked."""
    return lambda text: REQUEST in text and (not causes or any(each in text for each in causes))


def flaw_in(prompt):
    """What each of the real APIs refuses."""
    said = " ".join(message.text for message in prompt.messages).lower()
    if prompt.settings.get("response_format") == {"type": "json_object"} and "json" not in said:
        return "the messages must contain the word json"
    open_calls = []
    for message in prompt.messages:
        if not message.parts or any(p.type == "text" and not p.text.strip() for p in message.parts):
            return "a message is empty"
        if open_calls and message.role != "tool":
            return "a call has no result"
        for part in message.parts:
            if part.type == "tool_call" and not isinstance(part.arguments, dict):
                return "a call's arguments are no object"
            if part.type == "tool_result" and (part.id or part.name) not in open_calls:
                return "a result has no call"
            if part.type in ("tool_call", "tool_result"):
                (open_calls.append if part.type == "tool_call" else open_calls.remove)(
                    part.id or part.name
                )
    return "a call has no result" if open_calls else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        status, answer = self.server.answer(self.path, dict(self.headers), data)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content := json.dumps(answer).encode())))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class PlantedModel(LocalServer):
    """`rule(text)` says whether to refund, or gives a text, a (tool, arguments) or an HTTP status.

    It does the opposite of a yes or no at the rate of `noise`. The same requests meet the same
    chances, in whatever order they come.
    """

    def __init__(self, rule=None, noise=0.0, seed=0):
        super().__init__(_Handler)
        self.rule, self.noise, self.seed = rule, noise, seed
        self.sent, self.headers = [], []
        self._seen, self._lock = Counter(), threading.Lock()

    @property
    def env(self):
        keys = {f"{name}_API_KEY": f"key-of-{name}" for name in ("OPENAI", "ANTHROPIC", "GOOGLE")}
        bases = {"ANTHROPIC_BASE_URL": self.url, "GOOGLE_GEMINI_BASE_URL": self.url}
        return keys | bases | {"OPENAI_BASE_URL": f"{self.url}/v1"}

    def answer(self, path, headers, data):
        body = json.loads(data)
        wire = wire_for(path, body)
        prompt = wire.read_request(body, path)
        text = text_in(prompt)
        with self._lock:
            self.sent.append(body)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            self._seen[text] += 1
            chance = random.Random(f"{self.seed} {self._seen[text]} {text}").random()
        if flaw := flaw_in(prompt):
            return 400, {"error": {"message": flaw}}
        decided = self.rule(text)
        if isinstance(decided, bool):
            decided = REFUND if decided != (chance < self.noise) else "I cannot refund that."
        if isinstance(decided, int):
            return decided, {"error": {"message": "the server is busy"}}
        if isinstance(decided, str):
            part = Part("text", decided)
        else:
            part = Part("tool_call", name=decided[0], arguments=decided[1])
        limits = (
            value for name, value in prompt.settings.items() if name.lower().startswith("max")
        )
        wanted = 12 + len(part.text or "") // 4
        tokens = min([wanted, *limits])
        said, finish = [Message("assistant", [part])], "length" if tokens < wanted else None
        reply = Reply(prompt.model, said, finish, Usage(len(text) // 4, tokens))
        return 200, wire.write_reply(reply, body)

    def record(self, body, api="chat", decision=REFUND, dir=None):
        """The id of a run of one call, in which the model has made `decision`."""
        rule, self.rule = self.rule, lambda text: decision
        headers = {"content-type": "application/json"}
        with unspool.run(dir=dir) as run:
            urlopen(Request(self.url + PATHS[api], json.dumps(body).encode(), headers)).read()
        self.rule, self.sent, self.headers = rule, [], []
        return run.id
