"""What a run did to the files of its project, in a form that two runs can be compared by."""

from __future__ import annotations

from collections import Counter, defaultdict

from unspool.analysis.file_changes import in_place_of_lines, shown_change
from unspool.model.runs import Run

_OTHER_SIGN = {"+": "-", "-": "+"}


def net_changes(run: Run) -> dict[str, str]:
    """By path. Two runs may see the same edit in more or fewer steps, so only the sum counts."""
    lines: dict[str, Counter[str]] = defaultdict(Counter)
    words: dict[str, str] = {}
    for note in run.all_notes("file"):
        if (change := shown_change(note.data)) and change.in_project:
            words[change.path], net = in_place_of_lines(change), lines[change.path]
            for line in (change.diff or "").split("\n"):
                if other := _OTHER_SIGN.get(line[:1]):
                    undone = other + line[1:]
                    net.update({undone: -1} if net[undone] else {line: 1})
    return {
        file.path: "\n".join(lines[file.path].elements()) or f"{file.how} ({words[file.path]})"
        for file in run.files
        if file.in_project
    }
