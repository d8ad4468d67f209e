"""Housekeeping beside the program: it never waits for it, but for a bounded time at exit."""

from __future__ import annotations

import atexit
import os
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable
from threading import Event

from unspool.recorder.faults import shielded


class Chore:
    """Runs `work` in one thread whenever it is asked to, and a last time at exit.

    `work` gives the seconds to rest afterwards. It may itself call `ask`, to be run again.
    """

    def __init__(self, doing: str, work: Callable[[], float], patience_s: float) -> None:
        self._doing, self._work, self._patience_s = doing, work, patience_s
        self._reset()
        atexit.register(self._finish)
        os.register_at_fork(after_in_child=self._reset)

    @property
    def leaving(self) -> bool:
        return self._leaving.is_set()

    def ask(self) -> None:
        self._due.set()
        if self._started.acquire(blocking=False):
            # Not `threading.Thread`: the program counts and joins the threads that it can see.
            start_new_thread(self._loop, ())

    def _reset(self) -> None:
        self._started = allocate_lock()
        self._due, self._leaving, self._done = Event(), Event(), Event()

    def _loop(self) -> None:
        last = False
        while not last:
            self._due.wait()
            last = self._leaving.is_set()
            self._due.clear()
            rest_s = 60.0
            with shielded(self._doing):
                rest_s = self._work()
            self._leaving.wait(rest_s)
            if self._leaving.is_set():
                self._due.set()
        self._done.set()

    def _finish(self) -> None:
        if self._started.locked():
            self._leaving.set()
            self._due.set()
            self._done.wait(self._patience_s)
