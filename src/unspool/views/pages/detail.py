"""All that the panel shows of one span, or of the run itself."""

from __future__ import annotations

import math
import shlex
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from unspool.analysis.facts import Facts
from unspool.model.lines import Event
from unspool.model.runs import Note, Run, Span
from unspool.model.text import as_text
from unspool.views.pages.encoding import encode

_SHOWN_ELSEWHERE = ("graph", "snapshot", "artifact")
_FORKABLE = ("workflow", "agent", "step", "model", "tool", "retrieval")


class Details:
    """Answers for one state of a run. What they share is worked out once, on first use.

    `reference` is what names the run on a command line.
    """

    def __init__(self, run: Run, reference: str | None = None) -> None:
        self._run = run
        self._facts = Facts(run)
        self._reference = reference or run.short_id

    def of(self, span: Span | None) -> dict[str, Any]:
        run = self._run
        subject = span or run
        context = self._latest(self._notes["context"], span)
        snapshots = self._notes["snapshot"]
        snapshot = self._latest(snapshots, span)
        found: dict[str, Any] = {
            "span": span and span.id,
            "error": subject.error,
            "attrs": span.attrs if span else _without(run.info, "signature"),
            "notes": [_note(n) for n in subject.notes if n.kind not in _SHOWN_ELSEWHERE],
            "totals": subject.totals,
            "state": {
                scope: note.data.get("value")
                for scope, notes in self._states.items()
                if (note := self._latest(notes, span))
            },
            "artifacts": [
                {"name": one.name, "size": one.size, "kept": bool(one.path or one.on_server)}
                for one in run.artifacts
                if span is None or one.span == span.id
            ],
            "snapshot": snapshots.index(snapshot) if snapshot else 0 if snapshots else None,
            "context": context and context.to_json(),
            "commands": self._commands(span),
        }
        if span is None:
            return found | {"model_s": run.model_s, "tool_s": run.tool_s}
        if span.call and (talk := self._conversation(span)):
            return found | {"model": span.to_json(payloads=False)["model"], "conversation": talk}
        if span.call:
            found["model"] = span.to_json(payloads=False)["model"]
        if span.kind == "tool" and (asker := self._askers.get(span.id)):
            found["tool"] = self._facts.offered(asker).get(span.name)
        return found | {"input": span.input, "output": span.output}

    def events(self, span: Span | None) -> list[Event]:
        return self._events.get(span.id if span else None, [])

    @property
    def snapshot_count(self) -> int:
        return len(self._notes["snapshot"])

    def snapshot(self, number: int) -> dict[str, Any]:
        """A store in one shape. An edge may name a node that was not listed."""
        data = self._notes["snapshot"][number].data
        nodes: dict[str, dict[str, Any]] = {}
        for given in _objects(data.get("nodes")):
            id = as_text(given.get("id", given.get("name")))
            rest = _without(given, "id", "name", "kind")
            nodes[id] = {
                "id": id,
                "name": as_text(given.get("name") or id),
                "kind": as_text(given.get("kind") or ""),
                "data": rest["data"] if set(rest) == {"data"} else rest or None,
            }
        edges = []
        for given in _objects(data.get("edges")):
            source, target = as_text(given.get("source")), as_text(given.get("target"))
            label = as_text(given.get("label") or "")
            edges.append({"source": source, "target": target, "label": label})
            for id in (source, target):
                nodes.setdefault(id, {"id": id, "name": id, "kind": "", "data": None})
        return {"nodes": list(nodes.values()), "edges": edges}

    def _latest(self, notes: list[Note], span: Span | None) -> Note | None:
        """The last of `notes` by the span's end. Its own comes before a parallel branch's."""
        end = math.inf if span is None or span.ended is None else span.ended
        for note in reversed(span.notes if span else ()):
            first = bisect_right(notes, math.nextafter(note.time, 0), key=_time)
            if note in notes[first : bisect_right(notes, note.time, key=_time)]:
                return note
        at = bisect_right(notes, end, key=_time)
        return notes[at - 1] if at else None

    def _conversation(self, span: Span) -> dict[str, Any] | None:
        assert span.call is not None
        prompt, reply = span.call.prompt, span.call.reply
        if not prompt.messages and not reply.messages and span.input is not None:
            return None
        new = None
        if (earlier := self._earlier_calls.get(span.id)) and earlier.call:
            sent = Counter(map(encode, earlier.call.prompt.messages))
            new = []
            for at, identity in enumerate(map(encode, prompt.messages)):
                sent[identity] -= 1
                if sent[identity] < 0:
                    new.append(at)
        return {
            "messages": prompt.messages,
            "reply": reply.messages,
            "new": None if new and len(new) == len(prompt.messages) else new,
            "tools": prompt.tools,
            "settings": prompt.settings,
        }

    def _commands(self, span: Span | None) -> dict[str, str]:
        run, reference = self._run, self._reference
        replayable = not run.info.get("imported") and not run.info.get("open_ended")
        replayable = replayable and run.info.get("content") is not False
        if span is None:
            ready = replayable and run.status != "running"
            replay = {"Replay offline": f"unspool replay {reference}"} if ready else {}
            return {"Explain in a terminal": f"unspool explain {reference}", **replay}
        id = span.row if run.status != "running" else shlex.quote(span.id)  # Rows still shift.
        commands = {"Show in a terminal": f"unspool show {reference} --span {id}"}
        if replayable and span.kind in _FORKABLE and not span.inferred:
            commands["Fork the run from here"] = f"unspool replay {reference} --from {id}"
        return commands

    @cached_property
    def _askers(self) -> dict[str, Span]:
        """For each tool span, the model call that asked for it."""
        return {r.answer.id: r.model for r in self._facts.requests if r.answer}

    @cached_property
    def _notes(self) -> dict[str, list[Note]]:
        found: dict[str, list[Note]] = defaultdict(list)
        for note in self._run.all_notes():
            found[note.kind].append(note)
        return found

    @cached_property
    def _states(self) -> dict[str, list[Note]]:
        found: dict[str, list[Note]] = defaultdict(list)
        for note in self._notes["state"]:
            found[as_text(note.data.get("scope") or "state")].append(note)
        return found

    @cached_property
    def _earlier_calls(self) -> dict[str, Span | None]:
        """For each model call, the one before it: its agent's, or else that of who handed off."""
        delegations: dict[str | None, str | None] = {}
        for span in self._run.walk():
            apart = span.kind in ("tool", "guardrail")
            delegations[span.id] = span.id if apart else delegations.get(span.parent)
        found: dict[str, Span | None] = {}
        last: dict[tuple[str | None, ...], Span] = {}
        for span in self._run.spans:
            if span.call and span.call.counted:
                anybody = (delegations[span.id],)
                same_agent = (*anybody, span.agent)
                found[span.id] = last.get(same_agent) or last.get(anybody)
                last[same_agent] = last[anybody] = span
        return found

    @cached_property
    def _events(self) -> dict[str | None, list[Event]]:
        found: dict[str | None, list[Event]] = defaultdict(list)
        for event in self._run.events:
            found[event.span or None].append(event)
        return found


def _time(note: Note) -> float:
    return note.time


def _note(note: Note) -> dict[str, Any]:
    """A state note shows its changes; the whole state has its own tab."""
    found = note.to_json()
    return _without(found, "value", "before") if note.kind == "state" else found


def _without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _objects(items: Any) -> list[dict[str, Any]]:
    listed = items if isinstance(items, list) else []
    return [item if isinstance(item, dict) else {"id": item} for item in listed]
