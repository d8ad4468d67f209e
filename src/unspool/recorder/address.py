"""What another process needs to record under a span."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Sequence
from typing import Any, NamedTuple

from unspool.model.interrupts import ignored
from unspool.settings import Settings


class Address(NamedTuple):
    """With no `run`, it carries only the settings."""

    settings: Settings
    run: str = ""
    path: str = ""
    clock_offset: float = 0.0
    span: str = ""
    private: bool = False
    lane: Sequence[str] = ()
    each: dict[str, Any] | None = None
    each_request: bool = False
    tool_fields: Sequence[str] = ()
    taped: bool = False  # It lies in a tool, which a replay serves whole.
    piped: Sequence[str] = ()  # `stdin` or `stdout`, if that is not the whole program's.
    input_pipe: int = 0  # See `input_pipe`, for the process that passed this on.
    live: bool = False  # It lies in a tool that a replay runs for real.
    watcher: str = ""  # See `OpenRun`.
    has_reply: bool = False  # A model has answered in this run.

    def to_text(self) -> str:
        pairs = zip(self.settings._asdict().items(), Settings(), strict=True)
        chosen = {name: value for (name, value), default in pairs if value != default}
        return json.dumps({**self._asdict(), "settings": chosen}, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> Address:
        fields = json.loads(text)
        chosen: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.pop("settings").items()
        }
        return cls(Settings(**chosen), **fields)


def input_pipe() -> int:
    """A number for the pipe or socket that is this process's standard input, or else 0."""
    with ignored(OSError):
        status = os.fstat(0)
        if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
            return status.st_ino
    return 0
