"""The `export` setting. Another process follows each run's file and sends it, so that the program
loads no exporter, never waits for the network, and loses nothing when it is killed.
"""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache

from unspool.model.interrupts import ignored
from unspool.recorder.faults import warn_once
from unspool.recorder.runs import OpenRun
from unspool.settings import JOIN_VARIABLE, REPLAY_VARIABLE
from unspool.store.descriptors import KeptDescriptor

EXIT_PATIENCE_S = 5.0
_OFF = ("0", "false", "no", "off")
_ON = ("1", "true", "yes", "on", "otlp")


def export_for(run: OpenRun) -> None:
    target = (run.settings.export or "off").strip()
    if target.lower() not in _OFF:
        _follower("" if target.lower() in _ON else target, os.getpid()).follow(run)


class _Follower:
    def __init__(self, endpoint: str) -> None:
        env = {k: v for k, v in os.environ.items() if k not in (JOIN_VARIABLE, REPLAY_VARIABLE)}
        self._owner = os.getpid()
        # Not `subprocess.PIPE`, whose file object would close a number that is no longer ours.
        theirs, ours = os.pipe()
        self._pipe = KeptDescriptor(ours)
        with open(theirs, "rb", buffering=0) as paths:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "unspool.exporters.live_worker"],
                stdin=paths,
                stdout=subprocess.DEVNULL,
                # Not as an argument, which anyone can see: an address may hold a key.
                env=env | {"UNSPOOL_DISABLE": "1", "UNSPOOL_EXPORT": endpoint},
                start_new_session=True,  # Ctrl-C is for the program; this one then sends the rest.
            )
        os.set_blocking(self._pipe.number, False)
        atexit.register(self._finish)

    def follow(self, run: OpenRun) -> None:
        if not self._tell(json.dumps(str(run.path)).encode() + b"\n"):
            warn_once("some runs are not exported; send them with `unspool export`")

    def _tell(self, line: bytes) -> bool:
        with ignored(OSError):
            return self._pipe.write(line) == len(line)
        return False

    def _finish(self) -> None:
        if self._owner == os.getpid():
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                self._tell(b"\n")
                self._process.wait(EXIT_PATIENCE_S + 1)


@cache
def _follower(endpoint: str, process: int) -> _Follower:
    return _Follower(endpoint)
