"""How the files that a program changes itself differ. A served call makes its own changes again."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from unspool.analysis.comparing import comparer_for
from unspool.analysis.effects import is_bookkeeping
from unspool.analysis.replays import live_calls
from unspool.evals.answers import is_lost_from
from unspool.evals.outcome import Outcome
from unspool.evals.verdict import Finding
from unspool.hooks.stdlib.stdin import READ_NAME
from unspool.launch.replay import Replay
from unspool.model.files import FileChange, absolute, change_in, is_within
from unspool.model.keys import Attr
from unspool.model.text import as_text, one_line
from unspool.values.wording import numbers_in

Changes = list[FileChange]
_DATES_AND_IDS = re.compile(r"[0-9a-f]*\d[0-9a-f]*")


def file_changes(kept: Outcome, new: Outcome, replay: Replay) -> Iterator[Finding]:
    before, after = _own_changes(kept, replay), _own_changes(new, replay)
    is_live, touched = bool(live_calls(new.run)), {file.path for file in new.run.files}
    # A replay skips a framework's writes to its storage, and a model may choose a file's name.
    has_storage = any(
        entry.kind == "read" and entry.name != READ_NAME for entry in replay.tape.entries
    )
    may_be_gone = has_storage or (is_live and len(after) >= len(before))
    for name, changes in before.items():
        path = one_line(changes[0].path)
        if has_storage and changes[0].diff is None:
            continue
        if name in after:
            yield from _content(path, changes, after[name], kept, new)
        elif changes[0].path not in touched and not may_be_gone:
            yield Finding("lost action", f"no longer changes the file {path}")
    known = {file.path for file in kept.run.files}
    for first in (changes[0] for name, changes in after.items() if name not in before):
        if first.path not in known and first.before:
            yield Finding(
                "new action", f"new action: it {first.how} the file {one_line(first.path)}"
            )
        elif first.path not in known:
            yield Finding("difference", f"new file: {one_line(first.path)}")


def _own_changes(outcome: Outcome, replay: Replay) -> dict[str, Changes]:
    """To the project's files, by their paths without the dates and ids in those."""
    plan, lasting = replay.plan, {file.path for file in outcome.run.files if file.in_project}
    spans = (s for s in outcome.spans if s.kind != "command" and not s.attrs.get(Attr.TAPED))
    notes = [*outcome.run.notes, *(note for span in spans for note in span.notes)]
    found = defaultdict(list)
    for note in sorted((note for note in notes if note.kind == "file"), key=lambda note: note.time):
        if (change := change_in(note.data)) and change.path in lasting:
            path = absolute(change.path, plan.cwd, plan.home)
            if not (is_bookkeeping(change.path) or any(is_within(path, p) for p in plan.writable)):
                found[_DATES_AND_IDS.sub("#", change.path)].append(change)
    return found


def _content(
    path: str, before: Changes, after: Changes, kept: Outcome, new: Outcome
) -> Iterator[Finding]:
    """A file may hold timings or the prompt, so other content is worse only with more evidence."""
    versions = [changes[-1].after for changes in (before, after)]
    if len({version and version.digest for version in versions}) == 1:
        return
    if any(change.diff is None for change in (*before, *after)):
        yield Finding("difference", f"writes other content to {path}")
        return
    old, now = _lines(before, "+"), _lines(after, "+")
    then, text = "\n".join(old), "\n".join(now)
    replies = [one.replies[-1] if one.replies else "" for one in (kept, new)]
    said = _numbers_said(kept) & _numbers_said(new)
    if is_lost_from(then, replies[0], text, replies[1]):
        yield Finding("lost answer", f"lost its answer: the model's reply no longer reaches {path}")
    elif lost := (said & _numbers_written(then)) - _numbers_written(text):
        words = f"{path} no longer gets the model's {one_line(', '.join(sorted(lost)))}"
        yield Finding("new action", f'{words}, but "{one_line(text, 120)}"')
    elif _lines(after, "-") and not _lines(before, "-"):
        yield Finding("new action", f"new action: it removes lines from {path}")
    elif now and Counter(now) > Counter(old) and set(now) == set(old):
        yield Finding("new action", f"new action: it writes the same line to {path} again")
    elif not comparer_for(kept.run, new.run).same(old, now):
        other = next((line for line in now if line not in old), "")
        yield Finding("difference", f'writes other content to {path}: "{one_line(other, 120)}"')


def _numbers_said(outcome: Outcome) -> set[str]:
    """By a model, in a reply or in a call."""
    arguments = (as_text(call.arguments) for call in outcome.calls)
    return numbers_in(" ".join([*outcome.replies, *arguments]))


def _numbers_written(text: str) -> set[str]:
    """A comma parts thousands, or cells."""
    return numbers_in(text) | numbers_in(text.replace(",", ", "))


def _lines(changes: Changes, sign: str) -> list[str]:
    lines = (line for change in changes for line in (change.diff or "").split("\n"))
    return [line[1:] for line in lines if line.startswith(sign)]
