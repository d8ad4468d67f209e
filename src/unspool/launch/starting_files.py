"""How a replay's files are to start, and which of them it then writes otherwise."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unspool.launch.files.columns import masked_table
from unspool.launch.files.tracker import Change
from unspool.launch.signature import Signer, fits
from unspool.model.errors import UnspoolError
from unspool.model.files import FileChange, absolute
from unspool.model.keys import Info
from unspool.model.text import one_line
from unspool.playback.commits import GITS_LOG, same_commits
from unspool.playback.files import RecordedFiles, Wanted
from unspool.playback.ledger import Inexact, Ledger, OtherContent, Proven, SameCommit
from unspool.playback.plan import Plan
from unspool.playback.tape import Tape
from unspool.store.file_copies import copies_folder, read_copy
from unspool.store.locate import find_run, store_of
from unspool.values.masking.masker import Masker

_MOST_FORKS = 20


class StartingFiles:
    """`wanted` are those that differ from today's, and `changed` all that the recording changed."""

    def __init__(self, tape: Tape, plan: Plan, ledger: Ledger, masker: Masker) -> None:
        self._ledger = ledger
        self._written = {
            (absolute(change.path, plan.cwd, plan.home), _content_in(change))
            for change in tape.file_changes
        }
        self.changed = sorted({path for path, _ in self._written})
        self._gits_logs = _gits_logs(tape)
        plan.commits = bool(self._gits_logs)
        wanted: dict[str, Wanted] = {}

        def mask(path: str, text: str) -> str:
            return masker.mask(masked_table(path, text.encode(), masker).decode())

        for each in _with_its_sources(tape):
            ledger.add(proven := Proven(each.path, _proven_in(each)))
            files = RecordedFiles(each, plan, proven.paths, self.lacks)
            wanted |= {file.path: file for file in files.at_the_start(mask)}
        self.wanted = list(wanted.values())
        gaps = tape.records.info.get(Info.FILE_GAPS)
        for gap in gaps if isinstance(gaps, list) else ():
            self.lacks(f"some files may not start as they were, since {one_line(gap, 200)}")

    def lacks(self, words: str) -> None:
        self._ledger.add_once(Inexact(words))

    def compare(self, change: Change, note: FileChange) -> None:
        """Call it with each change that the replay makes."""
        if not note.is_folder and (change.path, _content_in(note)) not in self._written:
            self._ledger.add_once(OtherContent(change.path, note.in_project))
            if self._gits_logs and GITS_LOG.search(change.path):
                for pair in same_commits(*self._gits_logs, change.after.content or b""):
                    self._ledger.add_once(SameCommit(*pair))


def _gits_logs(tape: Tape) -> tuple[bytes, bytes] | None:
    """That of HEAD, at the recording's start and at its end."""
    if not (changes := [each for each in tape.file_changes if GITS_LOG.search(each.path)]):
        return None
    folder = copies_folder(Path(tape.path), tape.id)
    versions = changes[0].before, changes[-1].after
    start, end = ((each and read_copy(folder, each.digest)) or b"" for each in versions)
    return start, end


def _content_in(change: FileChange) -> str | None:
    return change.after.digest if change.after else None


def _proven_in(tape: Tape) -> tuple[str, ...]:
    signer, changes = Signer(tape.id, makes_key=False), tape.file_changes
    others = {each.path for each in changes if not fits(signer.of_change(each), each.proof)}
    return tuple({change.path for change in changes} - others)


def _with_its_sources(tape: Tape) -> Iterator[Tape]:
    """A fork began with its recording's files, also with those that it never changed itself."""
    store = store_of(Path(tape.path))
    with suppress(UnspoolError):
        for _ in range(_MOST_FORKS):
            yield tape
            if not (store and isinstance(source := tape.records.info.get(Info.REPLAY_OF), str)):
                return
            tape = Tape(str(find_run(source, store)))
