"""Changes to files, each as the lines of its diff. A path and a number name one for good."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from unspool.analysis.file_changes import in_place_of_lines, shown_change
from unspool.model.files import FileChange
from unspool.model.runs import Run, Span
from unspool.views.inspector.answers import DiffLine, FileDiff

_HUNK = re.compile(r"@@ -(\d{1,9})\S* \+(\d{1,9})")


class FileDiffs:
    """A file's changes are numbered from 0, in time order."""

    def __init__(self, run: Run) -> None:
        self._by_path: dict[str, list[tuple[str | None, FileChange]]] = defaultdict(list)
        found = []
        for note in run.all_notes("file"):
            if change := shown_change(note.data):
                changes = self._by_path[change.path]
                found.append((change.in_project, note.span, (change.path, len(changes))))
                changes.append((note.span, change))
        found.sort(key=lambda each: not each[0])
        self._all = [name for _, _, name in found]
        self._places: dict[str | None, list[int]] = defaultdict(list)
        for place, (_, span, _) in enumerate(found):
            self._places[span].append(place)

    def under(self, span: Span | None) -> list[tuple[str, int]]:
        """The changes of a span and those below it, or of the run. The project's come first."""
        if span is None or not self._all:
            return self._all
        places = (place for each in span.walk() for place in self._places.get(each.id, ()))
        return [self._all[place] for place in sorted(places)]

    def diff(self, path: str, number: int) -> FileDiff | None:
        changes = self._by_path.get(path, [])
        if number >= len(changes):
            return None
        span, change = changes[number]
        return {
            "path": path,
            "span": span,
            "how": change.how,
            "added": change.added,
            "removed": change.removed,
            "lines": list(_lines(change.diff or "")),
            "remark": _remark(change),
        }


def _lines(diff: str) -> Iterator[DiffLine]:
    numbers = {"-": 1, "+": 1}
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            numbers = {"-": int(hunk[1]), "+": int(hunk[2])}
            yield "@", None, ""
        elif (sign := line[:1]) in numbers:
            yield sign, numbers[sign], line[1:].removesuffix("\r")
            numbers[sign] += 1
        elif line:
            yield "", None, line.removeprefix("\\ ")


def _remark(change: FileChange) -> str | None:
    """Why it has no lines to show."""
    before, after = change.before, change.after
    if change.diff:
        return None
    if change.added or change.removed:
        return "the diff was too long to keep"
    known, words = after or before, in_place_of_lines(change)
    if change.left_out or known is None or known.type == "link":
        return words
    if before and after and before.mode != after.mode:
        words += f", mode {before.mode:o} → {after.mode:o}"
    if not change.in_project:
        return f"{words}; no diff is kept of a file that is ignored or outside the project"
    return f"{words}; {'not text' if change.diff is None and known.size else 'no line changed'}"
