"""A run that this process writes to."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Callable
from pathlib import Path
from time import monotonic, time
from typing import Any, Self
from weakref import WeakSet

from unspool.model.events import FORMAT_VERSION
from unspool.model.interrupts import is_interrupt
from unspool.model.keys import Info
from unspool.recorder.compose import PAYLOADS, Composer
from unspool.recorder.faults import shielded, warn_once
from unspool.recorder.listeners import listeners, tell
from unspool.settings import Settings, stricter
from unspool.store.locate import run_path
from unspool.store.writer import RunWriter
from unspool.this_process import State
from unspool.values.masking.rules import stated_rules

INSPECTOR_URL = "http://127.0.0.1:7331"
MAX_LISTED = 50

# Each is called with every run that this process starts or joins.
on_open: list[Callable[[OpenRun], None]] = []
# And each of these with a run of this process's own, just before it ends.
on_finish: list[Callable[[OpenRun], None]] = []
_live: WeakSet[OpenRun] = WeakSet()
_ids: list[str] = []


def new_id() -> str:
    """Not from `random`: the program may have seeded it, and its sequence must not move."""
    try:
        return _ids.pop()
    except IndexError:
        _ids.extend(os.urandom(2048).hex(" ", 8).split())
        return new_id()


class Clock:
    event = 0.0  # By `monotonic`, when another process did what is now being recorded for it.

    @classmethod
    def lag(cls) -> float:
        return monotonic() - cls.event if cls.event else 0.0


class OpenRun:
    """Its file stays open until `release` has been called once more than `hold`."""

    def __init__(self, id: str, path: Path, settings: Settings, clock_offset: float | None) -> None:
        self.id = id
        self.path = path
        self.settings = settings
        self.composer = Composer(settings)
        # The wall clock is read once, so that it may jump without harm.
        self.clock_offset = time() - monotonic() if clock_offset is None else clock_offset
        self.opened = self.now()
        self.owner: int | None = None
        self.closed = self.named = False
        self.has_private = self.has_reply = False
        self.model_hosts: set[str] = set()  # Those that it has sent a model call to.
        self.watcher = ""  # The socket of the launcher that keeps a whole program's files.
        self.noted: dict[str, list[Any]] = {}  # What `add_once` has added, by its key.
        self._writer: RunWriter | None = None
        self._lock = RLock()
        self._holds = 1
        _live.add(self)
        State.debug |= settings.debug

    @classmethod
    def create(
        cls, name: str, settings: Settings, data: dict[str, Any], path: Path | None = None
    ) -> Self:
        id, started = new_id(), time()
        run = cls(id, path or run_path(settings.store, id, started), settings, None)
        run.owner = os.getpid()
        header = {"type": "run", "format": FORMAT_VERSION, "id": id, "time": run.now()}
        line, _ = run.composer.clean({**header, "name": name, "data": data})
        assert line is not None
        run._open(run.composer.dump(line))
        if listeners:
            tell(id, line)
        return run

    @classmethod
    def join(cls, id: str, path: Path, settings: Settings, clock_offset: float) -> OpenRun:
        run = cls(id, path, settings, clock_offset)
        run._open(None)
        return run

    @property
    def url(self) -> str:
        return f"{INSPECTOR_URL}/#/runs/{self.id}"

    @property
    def stored(self) -> bool:
        return self._writer is not None

    def __repr__(self) -> str:
        return f"<unspool run {self.id}>"

    def now(self) -> float:
        return int((self.clock_offset + (Clock.event or monotonic())) * 1e6) / 1e6

    def emit(self, line: dict[str, Any], private: bool = False, describe: bool = False) -> None:
        """Mask, write and announce one line. This raises only the program's own interrupt."""
        written = False
        try:
            composer = self.composer
            cleaned, draft = composer.clean(line, private, describe, True)
            if cleaned is None:
                return
            data = composer.dump(cleaned, draft)
            with self._lock:
                if self._writer is not None:
                    self._writer.write(data)
                    written = True
                    if draft is not None and (draft.lines or draft.when_kept):
                        draft.keep()
            written = True
            if listeners and (whole := composer.clean(line, private, describe)[0]):
                tell(self.id, whole)
        except BaseException as error:
            if is_interrupt(error):
                if not written:
                    self._emit_without_values(line)
                raise
            if isinstance(error, OSError):
                self._cannot_write(error)
            else:
                warn_once("failed while recording an event; the program is unaffected", error)

    def _emit_without_values(self, line: dict[str, Any]) -> None:
        """The shape of the run is kept, and the interrupt waits for no large value."""
        bare = {name: value for name, value in line.items() if name not in PAYLOADS}
        if line["type"] in ("start", "end", "exit") and not (bare == line and line.get("cut")):
            self.emit(bare | {"cut": True})

    def add_info(self, data: dict[str, Any]) -> None:
        self.emit({"type": "info", "time": self.now(), "data": data})

    def add_once(self, key: str, item: Any) -> None:
        """Add to a list of the header, unless it has this item or is full."""
        listed = self.noted.setdefault(key, [])
        if item not in listed and len(listed) < MAX_LISTED:
            listed.append(item)
            self.add_info({key: [item]})

    def set(
        self, *, name: str | None = None, group: Any = None, meta: dict[str, Any] | None = None
    ) -> None:
        """Name the run, link it to others by a group, or add labels to find it by."""
        self.named |= bool(name)
        given = {Info.NAME: name, Info.GROUPS: group is not None and [str(group)], Info.META: meta}
        self.add_info({key: value for key, value in given.items() if value})

    def finish(self, status: str, error: Any = None, data: dict[str, Any] | None = None) -> None:
        """Write the `exit` line, unless this is a forked copy. Open spans keep the file open."""
        try:
            if self.owner == os.getpid():
                for hook in on_finish:
                    with shielded("ending a run"):
                        hook(self)
                line = {"type": "exit", "time": self.now(), "status": status}
                self.emit(line | {k: v for k, v in (("error", error), ("data", data)) if v})
        finally:
            self.release()

    def tighten(self, settings: Settings) -> None:
        """Add privacy rules that the program set after the run began. None is ever dropped."""
        own = self.settings
        self.settings = stricter(own, settings)
        if self.settings != own:
            with self._lock:
                self.composer = Composer(self.settings)
            if (rules := stated_rules(self.settings)) != stated_rules(own):
                self.add_info(rules)
            if own.content and not settings.content:
                self.add_info({Info.CONTENT: False})
            if own.output and not settings.output:
                self.add_info({Info.OUTPUT: False})

    def hold(self) -> None:
        with self._lock:
            self._holds += 1

    def release(self) -> None:
        with self._lock:
            self._holds -= 1
            if self._holds <= 0:
                self.closed = True
                writer, self._writer = self._writer, None
                if writer is not None:
                    with shielded("closing a run file"):
                        writer.close()
                if len(_live) < 10 and not live_runs():
                    self.composer.masker.rest()

    def _open(self, header: bytes | None) -> None:
        try:
            self._writer = RunWriter(self.path, header)
        except OSError as error:
            self._cannot_write(error)
        for hook in on_open:
            with shielded("opening a run"):
                hook(self)

    def _cannot_write(self, error: OSError) -> None:
        warn_once(f"cannot write to {self.settings.store}; the program runs on unrecorded", error)


def live_runs() -> list[OpenRun]:
    return [run for run in list(_live) if not run.closed]


def _after_fork() -> None:
    _ids.clear()
    for run in list(_live):
        run._lock = RLock()  # Another thread may have held it.
        run.composer.packer.take_new_ids()


os.register_at_fork(after_in_child=_after_fork)
