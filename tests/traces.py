"""Small traces in other tools' formats."""

import json

from unspool.analysis.load import from_bytes
from unspool.importers.detection import read_runs
from unspool.importers.run_bytes import run_bytes
from unspool.settings import Settings

START = 1_780_000_000
TRACE = "5b8efff798038103d269b633813fc60c"
KEY = "sk-proj-" + "aB3dE6gH9jK2mN5pQ8sT1vW4" * 2


def read(value):
    """The one run that a JSON value, or a file's bytes, holds."""
    (run,) = read_runs(value if isinstance(value, bytes) else json.dumps(value).encode(), "t.json")
    return from_bytes(run_bytes(run, Settings()))


def user(text):
    return {"role": "user", "content": text}


def says(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def calls(name, arguments, result):
    """The two messages of one tool call."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": text}}
    return [
        says(None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(item) for item in value]}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}[
        type(value)
    ]
    return {kind: str(value) if kind == "intValue" else value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def span(number, name, parent=None, attributes=None, *, at=None, took=1, error=None, events=()):
    start = (START + (number if at is None else at)) * 10**9
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + took * 10**9),
        "attributes": pairs(attributes or {}),
        "events": [{"name": event, "attributes": pairs(fields)} for event, fields in events],
        "status": {"code": 2, "message": error} if error else {},
    }


def operation(name, **fields):
    """GenAI attributes; `usage__input_tokens` is `gen_ai.usage.input_tokens`."""
    named = {f"gen_ai.{key.replace('__', '.')}": value for key, value in fields.items()}
    return {"gen_ai.operation.name": name, **named}


def request(*spans):
    resource = {"attributes": pairs({"service.name": "shop"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def support_spans():
    """An agent that says 300 tokens, over calls of 100 and 200 and a tool that failed."""
    agent = operation("invoke_agent", agent__name="support", usage__input_tokens=300)
    tool = operation("execute_tool", tool__name="refund", tool__call__arguments='{"id": 7}')

    def chat(tokens):
        return operation("chat", request__model="gpt-4.1", usage__input_tokens=tokens)

    return [
        span(1, "invoke_agent support", None, agent, took=9),
        span(2, "loop", 1, took=7),
        span(3, "chat", 2, chat(100)),
        span(
            4,
            "execute_tool refund",
            2,
            tool,
            error="TimeoutError: no answer",
            events=[("tried", {})],
        ),
        span(5, "chat", 2, chat(200)),
    ]


def langfuse(*observations):
    rows = [
        {"id": f"o{n}", "traceId": "t1", "name": f"n{n}", "startTime": f"2026-01-31T12:00:0{n}Z"}
        | {"endTime": "2026-01-31T12:00:09Z", "parentObservationId": "o0" if n else None, **fields}
        for n, fields in enumerate(observations)
    ]
    return {"trace": {"id": "t1", "name": "chat", "sessionId": "s1"}, "observations": rows}


def langsmith(*runs):
    return [
        {"id": f"r{n}", "trace_id": "r0", "name": f"n{n}", "start_time": f"2026-01-31T12:00:0{n}"}
        | {"end_time": "2026-01-31T12:00:09", "parent_run_id": "r0" if n else None, **fields}
        for n, fields in enumerate(runs)
    ]


def routekit(*events):
    return [{"type": t, "timestamp": START + n, "data": data} for n, (t, data) in enumerate(events)]


def yggdrasil(*events):
    """Each is its type, its node, the position of its parent, and its payload."""
    return [
        {
            "event_type": type_,
            "event_id": f"e{n}",
            "parent_event_id": f"e{parent}",
            "session_id": "s",
        }
        | {"node_id": node.lower(), "node_name": node, "payload": payload}
        | {"timestamp": f"2026-01-31 12:00:{n:02d}+00:00"}
        for n, (type_, node, parent, payload) in enumerate(events)
    ]
