"""Why a command that the tape holds runs again all the same."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection
from typing import Any

from unspool.model.keys import Attr, Info
from unspool.model.text import as_text
from unspool.playback.asked import Asked
from unspool.playback.ledger import AnswerSet, Forked, OtherContent
from unspool.playback.state import ReplayState
from unspool.playback.tape import Entry
from unspool.providers.loose import obj


def why_again(state: ReplayState, entry: Entry, asked: Asked, streams: Collection[str]) -> str:
    """Empty where it is served. `streams` are those whose content the program gets this time."""
    plan, record = state.plan, entry.record
    assert record is not None
    if entry.runs_again:
        return entry.runs_again
    if record.id in plan.answers:
        return ""
    if plan.runs_live(record.name) or entry.number in state.after_the_start:
        return "as asked"
    if (
        Attr.EXIT_STATUS in record.attrs
        and "stdout" in streams
        and "stdout" not in (state.tape.value(record.output) or ())
    ):
        return "its output was not kept"
    if plan.contains and state.ledger.has(Forked, AnswerSet):
        if Attr.STDIN in record.attrs:
            return "its input may have changed"
        words = as_text(asked.request)
        others = state.ledger.of(OtherContent)
        if any(other.in_project or os.path.basename(other.path) in words for other in others):
            return "its files are not as they were"
    return ""


def stands_for(state: ReplayState, asked: Asked) -> Entry | None:
    """A recorded command of the same program, whose arguments may differ as it is not served.

    A server has another port each time, and a test another temporary folder.
    """
    info = state.tape.records.info
    is_temporary = Info.SEEDS not in info and _is_temporary(asked.request, state.plan.cwd)
    for entry in state.unused():
        if (entry.kind, entry.name) == ("command", asked.name) and entry.nested <= asked.nested:
            if entry.runs_again and not entry.required:
                return entry
            if is_temporary and _is_temporary(state.tape.request(entry), str(info.get(Info.CWD))):
                return entry
    return None


def _is_temporary(request: Any, cwd: str) -> bool:
    folder = str(obj(request).get("cwd", ""))
    outside = os.path.normpath(os.path.join(cwd, folder)) if folder.startswith("..") else ""
    return tempfile.gettempdir() in as_text(request) + outside
