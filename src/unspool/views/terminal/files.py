"""Changed files as lines: one change with its diff, and the list of a whole run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from unspool.analysis.file_changes import in_place_of_lines, shown_change
from unspool.model.files import ChangedFile, FileChange
from unspool.model.runs import Note, Run
from unspool.model.text import one_line, plural
from unspool.views.terminal.lines import Line, line

_LINES_IN_BRIEF = 6
_FILES_IN_BRIEF = 12
_STYLES = {"+": "green", "-": "red"}


def shown_changes(notes: Iterable[Note], *, full: bool) -> list[FileChange]:
    """In brief, only those in the project."""
    changes = filter(None, (shown_change(note.data) for note in notes if note.kind == "file"))
    return [each for each in changes if full or each.in_project]


def change_lines(change: FileChange, *, full: bool) -> Iterator[Line]:
    yield [(f"{change.how} ", "cyan"), (one_line(change.path, 200), ""), *_figures(change)]
    lines = (change.diff or "").removesuffix("\n").split("\n") if change.diff else []
    # A line end that came or went is all that tells two lines apart.
    shown = "+-\\" if change.added and change.removed else "+-"
    lines = lines if full else [each for each in lines if each[:1] in shown]
    for each in lines if full else lines[:_LINES_IN_BRIEF]:
        text = each.removesuffix("\r")
        yield line(f"  {text if full else text[:100]}", _STYLES.get(each[:1], "dim"))
    if not full and (more := len(lines) - _LINES_IN_BRIEF) > 0:
        yield line(f"  … {plural(more, 'more line')}", "dim")


def _figures(change: FileChange) -> Line:
    if change.added or change.removed:
        return _counts(change)
    return [(f" ({one_line(in_place_of_lines(change), 100)})", "dim")]


def _counts(file: FileChange | ChangedFile) -> Line:
    added = [(f" +{file.added:,}", "green")] if file.added else []
    return added + ([(f" -{file.removed:,}", "red")] if file.removed else [])


def file_list_lines(run: Run, *, full: bool) -> Iterator[Line]:
    if not (files := run.files):
        return
    yield from ([], line(plural(len(files), "changed file"), "bold"))
    shown = files if full else files[:_FILES_IN_BRIEF]
    for file in shown:
        rows = [str(run.by_id[id].row) for id in file.spans]
        where = f" · row {', '.join(rows[:5])}{', …' * (len(rows) > 5)}" if rows else ""
        name = (one_line(file.path, 200), "" if file.in_project else "dim")
        yield [(f"  {file.how:<8}", "cyan"), name, *_counts(file), (where, "dim")]
    if more := len(files) - len(shown):
        yield line(f"  … {more:,} more, which -v lists", "dim")
