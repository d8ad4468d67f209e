"""Begin recording, or replaying, in a process that `unspool run` or `unspool replay` started."""

from __future__ import annotations

import atexit
import os
import sys

from unspool.calls.outside import start_replay
from unspool.hooks.activate import activate
from unspool.model.keys import Info
from unspool.recorder import process
from unspool.recorder.faults import shielded
from unspool.values.exceptions import describe, status_of


def start() -> None:
    start_replay()
    with shielded("starting up"):
        root = process.inherited()
        activate()
        if root is not None:
            root.run.add_info({Info.PYTHON: sys.version.split()[0]})
            atexit.register(_note_crash, os.getpid())


def _note_crash(pid: int) -> None:
    """Not an excepthook, which the program may replace or inspect."""
    error, root = getattr(sys, "last_value", None), process.inherited()
    if error is not None and root is not None and pid == os.getpid():
        with shielded("describing an exception"):
            if status_of(error) == "failed":
                root.run.add_info({Info.CRASH: describe(error)})
