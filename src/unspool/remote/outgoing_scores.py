"""The score logs that a server lacks. Each is sent whole whenever it has grown."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from unspool.model.errors import UnavailableError, UnspoolError
from unspool.model.scores import Score
from unspool.model.text import plural
from unspool.remote import scores
from unspool.remote.pushed import PushedRuns
from unspool.remote.server import Server
from unspool.store.scores import MAX_LOG_BYTES, SCORES_SUFFIX, decode_lines

_LOGS_AT_ONCE = 100


class OutgoingScores:
    """A log is known by its mark: its path, with its size after the name."""

    def __init__(self, server: Server, pushed: PushedRuns, warn: Callable[[str], None]) -> None:
        self.delivered = self.refused = 0
        self._server, self._pushed, self._warn = server, pushed, warn
        self._seen: dict[str, set[str]] = {}
        self._waiting: dict[Path, Path] = {}

    def notice(self, day: str, entries: Iterable[os.DirEntry[str]], *, again: bool) -> None:
        """Take note of the files of a date folder that has changed."""
        marks = {}
        for entry in entries:
            if entry.name.endswith(SCORES_SUFFIX):
                with suppress(FileNotFoundError):
                    marks[f"{entry.name}:{entry.stat().st_size}"] = Path(entry.path)
        new = marks.keys() - self._seen.pop(day, set())
        if new and not again:
            new -= self._pushed.delivered(day)
        if marks:
            self._seen[day] = set(marks)
        self._waiting |= {marks[mark]: marks[mark].with_name(mark) for mark in new}

    def send(self) -> None:
        """Call it once the runs themselves are there. After an outage, the next call goes on."""
        while batch := self._batch():
            try:
                refusals = scores.push(self._server, [s for log in batch.values() for s in log])
            except UnavailableError:
                raise
            except UnspoolError as error:
                runs = plural(len(self._waiting), "run")
                why = "; ".join(filter(None, (error.message, error.hint)))
                self._warn(f"the scores of {runs} were not pushed: {why}")
                self.refused += len(self._waiting)
                return self._waiting.clear()
            marks = {path: self._waiting.pop(path) for path in batch}
            for run_id, reason in refusals.items():
                self._warn(f"the scores of run {run_id} were not pushed: {reason}")
            done = [mark for path, mark in marks.items() if path.stem not in refusals]
            self._pushed.add(done)
            self.delivered += len(done)
            self.refused += len(refusals)

    def _batch(self) -> dict[Path, list[Score]]:
        batch: dict[Path, list[Score]] = {}
        size = 0
        for path in self._waiting:
            batch[path] = []
            with suppress(FileNotFoundError):
                size += len(data := path.read_bytes())
                batch[path] = [line for line in decode_lines(data) if line.run == path.stem]
            if size >= MAX_LOG_BYTES // 8 or len(batch) >= _LOGS_AT_ONCE:
                break
        return batch
