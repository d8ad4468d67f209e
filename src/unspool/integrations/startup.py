"""Begin recording, or replaying, in a process that `unspool run` or `unspool replay` started."""

from __future__ import annotations

import atexit
import os
import sys

from unspool.integrations.activate import activate
from unspool.recorder import process
from unspool.recorder.exceptions import describe, status_of
from unspool.recorder.faults import shielded
from unspool.recorder.settings import REPLAY_VARIABLE


def start() -> None:
    start_replay()
    with shielded("starting up"):
        root = process.inherited()
        activate()
        if root is not None:
            root.run.add_info({"python": sys.version.split()[0]})
            atexit.register(_note_crash, os.getpid())


def start_replay() -> None:
    if not (plan := os.environ.get(REPLAY_VARIABLE)):
        return
    try:
        from unspool.playback.player import join

        join(plan)
    except Exception as error:  # Python would report this, and then run the program live.
        sys.stderr.write(f"unspool: error: the replay cannot start: {error}\n")
        os._exit(2)


def _note_crash(pid: int) -> None:
    """Not an excepthook, which the program may replace or inspect."""
    error, root = getattr(sys, "last_value", None), process.inherited()
    if error is not None and root is not None and pid == os.getpid():
        with shielded("describing an exception"):
            if status_of(error) == "failed":
                root.run.add_info({"crash": describe(error)})
