"""The message of a `ReplayMismatchError`: where, what changed, and what to try next."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from unspool.model.runs import SHORT_ID
from unspool.model.text import one_line, plural
from unspool.playback import differences, restore
from unspool.playback.differences import Difference, Same, place
from unspool.playback.matching import canonical, comparable
from unspool.playback.tape import Entry, Lane, Tape
from unspool.providers import wire_named

_CANDIDATES = 20


@dataclass
class Asked:
    """A call of the replayed program. `request` is masked as a recording of it would be."""

    kind: str
    name: str
    lane: Lane
    nested: bool
    request: Any
    unmasked: Any
    label: str
    agent: str = ""
    call_id: Any = None


def label_of(entry: Entry) -> str:
    if entry.kind == "read":
        return f"the read of {entry.name}"
    assert entry.record is not None
    if entry.kind == "output":
        return f"the output of {entry.name}"
    kind = "model call" if entry.kind == "model" else entry.record.kind
    return f"{kind} {one_line(entry.record.name, 60)}"


def changed_or_extra(tape: Tape, asked: Asked, unused: list[Entry], same: Same, run: str) -> str:
    nearest = _nearest(tape, asked, unused)
    where = f"{asked.label}{place(asked.lane)}"
    if nearest is None or (nearest.record is None and nearest.read is None):
        words = f"{where} is an extra call: the recording has no such call left"
        shown = [] if asked.kind == "model" else [f"+ {one_line(asked.request, 110)}"]
        return _message(words, shown, f"unspool replay {run} --on-mismatch live")
    recorded = comparable(tape.request(nearest))
    words, lines = differences.explained(_differences(nearest, recorded, asked, same))
    if restore.stood_in:
        lines.append(f"(only a description of {', '.join(restore.stood_in)} could be served)")
    if asked.kind == "output" and nearest.record:
        step = f"unspool show {run} --span {nearest.record.id[:SHORT_ID]}"
    elif asked.kind == "read" or nearest.record is None:
        step = f"unspool replay {run} --on-mismatch live"
    else:
        step = f"unspool replay {run} --from {nearest.record.id[:SHORT_ID]}"
    return _message(f"{where} differs from the recording: {words}", lines, step)


def never_made(tape: Tape, unused: list[Entry], run: str) -> str:
    first = unused[0]
    assert first.record is not None
    words = f"{label_of(first)}{place(first.lane)} was recorded, but the program never made it"
    if len(unused) > 1:
        words += f", nor {plural(len(unused) - 1, 'later call')}"
    request = comparable(tape.request(first))
    if wire := wire_named(first.name.partition(" ")[0]) if first.attempt else None:
        request = next(
            (m.text for m in reversed(wire.read_request(request, "").messages) if m.text), ""
        )
    step = f"unspool show {run} --span {first.record.id[:SHORT_ID]}"
    return _message(f"an unused call: {words}", [f"- {one_line(request, 110)}"], step)


def _message(words: str, lines: list[str], step: str) -> str:
    text = "\n".join([words, *(f"  {line}" for line in lines), f"try: {step}"])
    return text.encode(errors="backslashreplace").decode()


def _nearest(tape: Tape, asked: Asked, unused: list[Entry]) -> Entry | None:
    kin = [entry for entry in unused if entry.kind == asked.kind and entry.nested <= asked.nested]
    named = [entry for entry in kin if entry.name == asked.name]
    same_lane = [entry for entry in named or kin if entry.lane == asked.lane]
    # Another tool, or another read, is not this one changed.
    candidates = (
        (same_lane or named or kin) if asked.kind == "model" else named and (same_lane or named)
    )
    text = canonical(asked.request)

    def likeness(entry: Entry) -> float:
        other = canonical(comparable(tape.request(entry)))
        head, tail = (
            os.path.commonprefix([text, other]),
            os.path.commonprefix([text[::-1], other[::-1]]),
        )
        return min(len(head) + len(tail), len(text), len(other)) / max(len(text), len(other))

    return max(candidates[:_CANDIDATES], key=likeness, default=None)


def _differences(entry: Entry, recorded: Any, asked: Asked, same: Same) -> Iterator[Difference]:
    found: list[tuple[str, Any, Any]] = []
    wires = [wire_named(name.partition(" ")[0]) for name in (entry.name, asked.name)]
    if asked.kind == "model" and wires[0] and wires[1]:
        old = wires[0].read_request(recorded, "/models/" + entry.name.partition(" ")[2])
        new = wires[1].read_request(asked.request, "/models/" + asked.name.partition(" ")[2])
        if wires[0] != wires[1]:
            found.append((f"the API changed from {wires[0].name} to {wires[1].name}", None, None))
        found += differences.prompt_differences(old, new, asked.agent, same)
    if not found and not same(recorded, asked.request):
        what = {"tool": "its arguments", "output": "it", "read": "what it asks for"}
        found = [(f"{what.get(asked.kind, 'the request')} changed", recorded, asked.request)]
    if entry.lane != asked.lane:
        found.append((f"it was made{place(entry.lane) or ' outside any agent'}", None, None))
    if not found:
        found.append(("the endpoint changed", entry.name, asked.name))
    yield from found
