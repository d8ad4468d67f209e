"""Write run files line by line, for tests that need exact times, odd content or many runs."""

import json
import os
import time

from unspool.store.locate import run_path
from unspool.store.writer import RunWriter


class RunFile:
    """Times are seconds after the run's start. It is running until `finish` or `die`."""

    def __init__(self, store, name="demo", age=3600, **data):
        self.id, self.started, self.last = os.urandom(8).hex(), round(time.time() - age, 3), 0
        self.path = run_path(store, self.id, self.started)
        header = {"type": "run", "format": 1, "id": self.id, "time": self.started, "name": name}
        self._writer = RunWriter(self.path, _encoded({**header, "data": data}))

    def write(self, type_, at=None, **fields):
        self.last = self.last if at is None else at
        given = {name: value for name, value in fields.items() if value is not None}
        self._writer.write(_encoded({"type": type_, "time": self.started + self.last, **given}))

    def start(self, kind, name, at=None, parent=None, input=None, **attrs):
        span = os.urandom(8).hex()
        fields = {"parent": parent, "kind": kind, "name": name, "input": input, "attrs": attrs}
        self.write("start", at, span=span, **fields)
        return span

    def end(self, span, at=None, output=None, error=None, status=None):
        error = error and {"type": "ValueError", "message": error, "where": "tools.py:41"}
        self.write("end", at, span=span, output=output, error=error, status=status)
        return span

    def tool(self, name, input=None, output=None, *, took=0.1, parent=None, error=None, **attrs):
        span = self.start("tool", name, None, parent, input, **attrs)
        return self.end(span, self.last + took, output, error)

    def model(self, said, answer, *, name="gpt-4.1", took=1, parent=None, **attrs):
        """`said` alternates between the user and the assistant."""
        turns = [message(("user", "assistant")[n % 2], text) for n, text in enumerate(said)]
        usage = {"input_tokens": 1000, "output_tokens": 100}
        attrs = {"model": name, "provider": "openai", "usage": usage, **attrs}
        span = self.start("model", name, None, parent, {"messages": turns}, **attrs)
        return self.end(span, self.last + took, {"messages": [message("assistant", answer)]})

    def call(self, messages, reply, parent=None, **attrs):
        """A model call with these very messages."""
        span = self.start("model", "gpt-4.1", None, parent, {"messages": messages}, **attrs)
        return self.end(span, self.last + 1, {"messages": [reply]})

    def note(self, span, kind, **data):
        self.write("note", span=span, kind=kind, data=data)

    def finish(self, code=0):
        self.write("exit", status="failed" if code else "ok", data={"code": code})
        return self.die()

    def die(self):
        self._writer.close()
        return self


def message(role, text):
    return {"role": role, "parts": [{"type": "text", "text": text}]}


def asking(id, *tools):
    calls = [{"type": "tool_call", "id": id, "name": name, "arguments": {}} for name in tools]
    return {"role": "assistant", "parts": calls}


def result(id, text, name=None):
    return {
        "role": "tool",
        "parts": [{"type": "tool_result", "id": id, "name": name, "text": text}],
    }


def _encoded(line):
    return json.dumps(line, separators=(",", ":")).encode() + b"\n"


def refund_run(store, name="support", **options):
    """An agent whose second tool fails, and which answers all the same."""
    run = RunFile(store, name, **options)
    agent = run.start("agent", "refunds")
    run.model(["Refund order A-1042"], "Looking it up", parent=agent)
    run.tool("lookup_order", {"orderId": "A-1042"}, {"city": "東京都", "total": 80}, parent=agent)
    run.tool("issue_refund", {"id": "A-1042"}, error="payments gave no answer", parent=agent)
    said = ["Refund order A-1042", "Looking it up", "Any news?"]
    run.model(said, "Your refund is on its way", took=3, parent=agent)
    run.end(agent)
    return run.finish()
