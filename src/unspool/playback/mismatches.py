"""How a call fails to match the tape: where, what changed, and what to try next."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from unspool.model.mismatch import Mismatch, MismatchKind
from unspool.model.tags import comparable
from unspool.model.text import one_line, plural
from unspool.playback import differences
from unspool.playback.asked import Asked
from unspool.playback.differences import Difference, place
from unspool.playback.hints import Hints
from unspool.playback.index import fields_of_self
from unspool.playback.matching import Matcher, canonical
from unspool.playback.tape import Entry, Tape
from unspool.providers import wire_named

_CANDIDATES = 20


def changed_or_extra(
    tape: Tape,
    asked: Asked,
    unused: list[Entry],
    matcher: Matcher,
    hints: Hints,
    stood_in: list[str],
) -> Mismatch:
    nearest = _nearest(tape, asked, unused)
    where = f"{asked.label}{place(asked.lane)}"
    if nearest is None or (nearest.record is None and nearest.read is None):
        words = f"{where} is an extra call: the recording has no such call left"
        shown = [] if asked.kind == "model" else [f"+ {one_line(asked.request, 110)}"]
        return _mismatch("extra", words, shown, hints.go_live())
    recorded = comparable(tape.request(nearest), asked.kind != "output")
    found = _differences(tape, nearest, recorded, asked, matcher)
    words, lines = differences.explained(found, matcher)
    lines += [f"(earlier, {words})" for words in stood_in[:3]]
    if asked.kind == "output" and nearest.record:
        step = hints.show(nearest)
    elif asked.kind == "read" or nearest.record is None:
        step = hints.go_live()
    else:
        step = hints.fork_from(nearest)
    return _mismatch("changed", f"{where} differs from the recording: {words}", lines, step)


def never_made(tape: Tape, unused: list[Entry], hints: Hints) -> Mismatch:
    first = unused[0]
    assert first.record is not None
    words = f"{first.label}{place(first.lane)} was recorded, but the program never made it"
    if len(unused) > 1:
        words += f", nor {plural(len(unused) - 1, 'later call')}"
    request = comparable(tape.request(first))
    if wire := wire_named(first.name.partition(" ")[0]) if first.attempt else None:
        request = next(
            (m.text for m in reversed(wire.read_request(request, "").messages) if m.text), ""
        )
    lines = [f"- {one_line(request, 110)}"]
    return _mismatch("unused", f"an unused call: {words}", lines, hints.show(first))


def out_of_order(first: Entry, second: Entry, hints: Hints) -> Mismatch:
    order = f"{hints.named(second)} came before {hints.named(first)}, and in the recording after it"
    return Mismatch("order", f"calls in another order: {order}")


def _mismatch(kind: MismatchKind, words: str, lines: list[str], step: str) -> Mismatch:
    """A lone surrogate could not be written to the ledger."""
    where, *details = (text.encode(errors="backslashreplace").decode() for text in (words, *lines))
    return Mismatch(kind, where, step, tuple(details))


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


def _differences(
    tape: Tape, entry: Entry, recorded: Any, asked: Asked, matcher: Matcher
) -> Iterator[Difference]:
    same = matcher.same
    found: list[tuple[str, Any, Any]] = []
    wires = [wire_named(name.partition(" ")[0]) for name in (entry.name, asked.name)]
    if asked.kind == "model" and wires[0] and wires[1]:
        old = wires[0].read_request(recorded, "/models/" + entry.name.partition(" ")[2])
        new = wires[1].read_request(asked.request, "/models/" + asked.name.partition(" ")[2])
        if wires[0] != wires[1]:
            found.append((f"the API changed from {wires[0].name} to {wires[1].name}", None, None))
        found += differences.prompt_differences(old, new, asked.agent, same)
    if not found and not same(recorded, asked.request):
        what = {
            "tool": "its arguments",
            "command": "it",
            "output": "it",
            "read": "what it asks for",
        }
        found = [(f"{what.get(asked.kind, 'the request')} changed", recorded, asked.request)]
    if not found and (fields := fields_of_self(tape, entry, asked, matcher)[0]):
        named = ", ".join(f"self.{name}" for name in fields)
        found.append((f"it is called on an object with another {named}", None, None))
    if entry.lane != asked.lane:
        found.append((f"it was made{place(entry.lane) or ' outside any agent'}", None, None))
    if not found:
        found.append(("the endpoint changed", entry.name, asked.name))
    yield from found
