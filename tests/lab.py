"""Record and replay a function in this process, beside the scripted model server."""

import asyncio
import contextvars
import inspect
from dataclasses import dataclass, field

import model_server

import unspool

# What tools, retrievers and servers really did, one line for each execution.
effects = []


@dataclass
class Lab:
    server: model_server.ModelServer
    # One loop for the whole test, since clients keep their connections between calls.
    runner: asyncio.Runner = field(default_factory=asyncio.Runner)
    result: object = None

    def call(self, program):
        effects.clear()
        result = program()
        if inspect.iscoroutine(result):
            result = self.runner.run(result, context=contextvars.copy_context())
        self.result = result
        return result

    def record(self, program):
        with unspool.run("recorded") as recording:
            self.call(program)
        return unspool.load(recording.id)

    def replay(self, run, program, **options):
        with unspool.replay(run.id, **options):
            self.call(program)
        return next(unspool.load(r.id) for r in unspool.runs() if r.replay_of == run.id)

    def round_trip(self, program):
        """The recording, once its replay has given the same without touching anything."""
        run = self.record(program)
        result, requests = self.result, len(self.server.requests)
        replayed = self.replay(run, program)
        assert self.result == result
        assert effects == []
        assert len(self.server.requests) == requests
        assert shape(replayed) == shape(run), f"{shape(replayed)}\n{shape(run)}"
        assert run.totals.model_calls >= requests
        return run


def shape(run):
    """The place, status, kinds of notes and reply of each span that is not served with a tool."""
    return sorted(
        (
            [above.name for above in run.ancestors(span)],
            span.kind,
            span.name,
            span.status,
            sorted(note.kind for note in span.notes),
            span.call.reply.text if span.call and span.call.reply else "",
        )
        for span in run.spans
        if not any(above.kind in ("tool", "retrieval") for above in run.ancestors(span))
    )


def named(run, name, kind=None):
    return [span for span in run.spans if span.name == name and kind in (None, span.kind)]


def notes(run, kind):
    return [note.data for note in run.all_notes(kind)]


def changes(span):
    """A step's state diff as (operation, path, new value)."""
    found = (c for note in span.notes if note.kind == "state" for c in note.data["changes"])
    return [(change["op"], change["path"], change["after"]) for change in found]
