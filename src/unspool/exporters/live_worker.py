"""Run as a process: export the runs whose paths come on standard input, each span as it ends.

An empty line, or the end of the input, says that the program is over.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections import deque
from typing import TYPE_CHECKING

from unspool.analysis.load import Follower
from unspool.hooks.services.export import EXIT_PATIENCE_S
from unspool.importers.own_files import foreign_span
from unspool.model.errors import UnspoolError
from unspool.model.foreign import ForeignSpan
from unspool.model.runs import Run, Span
from unspool.recorder.faults import warn_once

if TYPE_CHECKING:
    from unspool.exporters.sender import Sender

POLL_S = 0.5
MAX_WAITING_RUNS = 10_000
_NOT_SENT = "not every run was exported; send the rest with `unspool export`"


class _Followed:
    def __init__(self, path: str) -> None:
        self._follower = Follower(path)
        self._sent: set[str] = set()

    def send(self, sender: Sender, leaving: bool) -> bool:
        """Send what is ready. True once the whole run has gone."""
        from unspool.exporters.otlp_spans import RunSpans

        run = self._follower.refresh()
        if run.replay_of:  # Its calls were made, and exported, when it was recorded.
            return True
        over = leaving or run.status != "running"
        ready = [s for s in run.spans if s.id not in self._sent and (over or _is_final(s, run))]
        # A loop's turn shows only after its model call has gone.
        ready = [span for span in ready if span.numbered]
        if ready or over:
            outgoing = RunSpans(run, None)
            sender.send(outgoing, (_outside_turns(span, run) for span in ready))
            self._sent.update(span.id for span in ready)
            sender.send(outgoing, [outgoing.root()] if over else [])
        return over


def _outside_turns(span: Span, run: Run) -> ForeignSpan:
    found = foreign_span(span)
    found.parent = next((above.id for above in run.ancestors(span) if above.numbered), None)
    return found


def _is_final(span: Span, run: Run) -> bool:
    """A failed request may yet be retried, and a pause be answered; a span is sent only once."""
    if span.kind == "model" and span.status == "failed":
        above = next((each for each in run.ancestors(span) if each.numbered), None)
        return above is not None and above.ended is not None
    return span.ended is not None and span.status not in ("running", "paused")


def _take_paths(paths: deque[str]) -> None:
    for line in sys.stdin.buffer:
        if not line.strip():
            break
        if len(paths) == paths.maxlen:
            warn_once(_NOT_SENT)
        paths.append(json.loads(line))


def _listen(paths: deque[str], over: threading.Event) -> None:
    _take_paths(paths)
    over.set()
    time.sleep(EXIT_PATIENCE_S)
    warn_once(_NOT_SENT)
    os._exit(0)


def _export(paths: deque[str], over: threading.Event) -> None:
    from unspool.exporters.sender import Sender

    sender, followed = Sender(os.environ.get("UNSPOOL_EXPORT")), dict[str, _Followed]()
    leaving = False
    while not leaving:
        leaving = over.wait(POLL_S)
        while paths and len(followed) < MAX_WAITING_RUNS:
            path = paths.popleft()
            followed[path] = _Followed(path)
        for path, run in list(followed.items()):
            try:
                if run.send(sender, leaving):
                    del followed[path]
            except UnspoolError as error:
                warn_once(f"the export is held up: {error.message}")
                followed[path] = followed.pop(path)  # The others come first next time.
                break
            except OSError:  # Its file was removed.
                del followed[path]
            while sender.warnings:
                warn_once(sender.warnings.pop())
    if followed:
        warn_once(_NOT_SENT)


def main() -> None:
    paths, over = deque[str](maxlen=MAX_WAITING_RUNS), threading.Event()
    threading.Thread(target=_listen, args=(paths, over), daemon=True).start()
    try:
        _export(paths, over)
    except UnspoolError as error:
        warn_once(f"runs are not exported: {error.message}; {error.hint}")
        over.wait()
    os._exit(0)  # The thread that reads the input would hold up an ordinary exit.


if __name__ == "__main__":
    main()
