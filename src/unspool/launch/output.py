"""Compare what a replayed program printed, or an agent returned, with the recording."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from unspool.model.keys import Info, had_hooks
from unspool.model.text import as_text, one_line
from unspool.playback.differences import diff_lines
from unspool.playback.matching import Matcher
from unspool.playback.plan import Plan
from unspool.playback.tape import Tape
from unspool.store.reader import RunFile
from unspool.store.records import Records
from unspool.values.compare import Tolerance, masks_in

# Colours and cursor moves, which programs leave out where there is no terminal.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_GAPS = {
    "cut": "it was over the limit, and is the same up to there",
    "unseen": "part of it did not pass through sys.stdout",
}


class Comparison(NamedTuple):
    """`verdict` is `same`, `differs` or `unchecked`. `words` show the difference, or say why."""

    verdict: str
    words: str = ""
    tolerated: Sequence[Tolerance] = ()


def compare(
    tape: Tape, now: Records, matcher: Matcher, unseen: list[str], plan: Plan
) -> Comparison:
    """`unseen` names the other programs that could print, too."""
    recorded = tape.records
    kept = [records.info.get(Info.OUTPUT) for records in (recorded, now)]
    if not all(kept) or not had_hooks(recorded.info):
        return Comparison("unchecked", "it was not recorded")
    if "unseen" in kept:
        return Comparison("unchecked", _GAPS["unseen"])
    # What a served command printed is its answer, and none of the program's own lines.
    before, after = _lines(recorded, tape.is_in_served), _lines(now, lambda span: False)
    after = matcher.as_recorded(after)
    if plan.moved and any(f in _squeezed(before) for f in (*plan.moved, tempfile.gettempdir())):
        # A longer path has been padded less, or has wrapped its line elsewhere.
        after = before if _squeezed(after).replace(plan.prefix, "") == _squeezed(before) else after
    if "cut" in kept:
        # A cut one has its last line unfinished, and ends early.
        pairs = zip((before, after), kept, strict=True)
        length = min(len(lines) - 1 for lines, how in pairs if how == "cut")
        before, after = before[:length], after[:length]
    prints_masks = now.info.get(Info.PRINTED_MASKS) and not recorded.info.get(Info.PRINTED_MASKS)
    tolerated = masks_in("\n".join(before))
    for number, (old, new) in enumerate(zip_longest(before, after), 1):
        changes = None if old is None or new is None else matcher.changes(old, new)
        if changes is None:
            order = ", and has the same lines in another order" * (sorted(before) == sorted(after))
            shown = [f"  {line}" for line in _difference(old, new, matcher)]
            return Comparison("differs", "\n".join([f"differs at line {number}{order}", *shown]))
        if prints_masks and "[REDACTED:" in str(new):
            said = f"  {one_line(new, 110)}"
            return Comparison(
                "differs", f"has a mask in place of a value, at or after line {number}\n{said}"
            )
        matcher.accept(changes)
        tolerated += changes
    if "cut" in kept:
        return Comparison("unchecked", _GAPS["cut"], tolerated)
    if unseen:
        language = "Python" if Info.PYTHON in recorded.info else "Node"
        words = f"{language}'s is the same, but {', '.join(unseen)} may print"
        return Comparison("unchecked", words, tolerated)
    return Comparison("same", "", tolerated)


def compare_results(tape: str, now: Records, matcher: Matcher, scope: list[str]) -> Comparison:
    """For `--agent`, which repeats the calls in `scope` and not the code that printed."""
    recorded = Records()
    recorded.feed(RunFile(tape).read())
    before = [recorded.spans[id] for id in scope]
    repeated = {(span.kind, span.name) for span in before}
    outermost = (span for span in now.spans.values() if span.parent not in now.spans)
    after = [span for span in outermost if (span.kind, span.name) in repeated]
    if len(before) != len(after):
        return Comparison("unchecked", "only one agent ran, and its result was not found")
    tolerated: list[Tolerance] = []
    for old, new in zip(before, after, strict=True):
        results = recorded.unpacker.read(old.output), now.unpacker.read(new.output)
        if (changes := matcher.changes(*results)) is None:
            old_text, new_text = map(as_text, results)
            shown = [f"  {line}" for line in _difference(old_text, new_text, matcher)]
            words = f"differs in the result of {one_line(old.name)}"
            return Comparison("differs", "\n".join([words, *shown]))
        matcher.accept(changes)
        tolerated += changes
    return Comparison("unchecked", "only one agent ran; its result is the same", tolerated)


def _squeezed(lines: list[str]) -> str:
    return "".join("".join(lines).split())


def _lines(records: Records, is_left_out: Callable[[str | None], bool]) -> list[str]:
    notes = [line for line in records.lines if line.type == "note" and line.kind == "output"]
    notes = [note for note in notes if not is_left_out(note.span)]
    text = "".join(str(records.fields(note.data).get("text", "")) for note in notes)
    return as_in_a_pipe(text).split("\n")


def as_in_a_pipe(text: str) -> str:
    return _ESCAPES.sub("", text).replace("\r\n", "\n")


def _difference(old: str | None, new: str | None, matcher: Matcher) -> list[str]:
    nothing = "(nothing)"
    return diff_lines(old or nothing, new or nothing, matcher) or ["a line end is missing, or new"]
