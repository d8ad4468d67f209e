"""Note the UUIDs and tokens that a program draws, which a comparison may then take for fresh.

A recording keeps a fingerprint of each UUID, many to a line, and nothing of a token.
"""

from __future__ import annotations

import atexit
import os
from typing import Any

from unspool.calls.outside import Active
from unspool.hooks.hook import Custom
from unspool.model.keys import Info
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun, new_id
from unspool.values.made import made_here, packed

_PER_LINE = 4096
_unwritten: list[int] = []


class _Process:
    run: OpenRun | None = None
    name = ""
    room = 0  # The first UUID is written at once, so that a reader knows that more may be missing.


def keep_in(run: OpenRun) -> None:
    _Process.run, _Process.name = run, new_id()[:8]
    atexit.register(_write, "all")
    os.register_at_fork(after_in_child=_after_fork)


def _after_fork() -> None:
    _unwritten.clear()
    _Process.name, _Process.room = new_id()[:8], 0


def _write(state: str) -> None:
    uuids = _unwritten[:]
    del _unwritten[: len(uuids)]  # Another thread may have added one.
    _Process.room = _PER_LINE
    if (run := _Process.run) and not run.closed:
        with shielded("noting which UUIDs were made"):
            run.add_info({Info.MADE_IDS: [[_Process.name, state, packed(uuids)]]})


def _uuid(original: Any) -> Any:
    def uuid4(*args: Any, **kwargs: Any) -> Any:
        made = original(*args, **kwargs)
        _unwritten.append(made.int)
        if Active.player:
            made_here.add(made.hex, is_uuid=True)
        if len(_unwritten) > _Process.room:
            _write("some")
        return made

    return uuid4


def _token(original: Any) -> Any:
    def token_bytes(*args: Any, **kwargs: Any) -> Any:
        made = original(*args, **kwargs)
        if Active.player:
            made_here.add(made.hex(), is_uuid=False)
        return made

    return token_bytes


# The other versions of UUID hold the time at which they were made, and need no hook.
UUID = [Custom("uuid:uuid4", _uuid)]
UUID_UTILS = [Custom("uuid_utils:uuid4", _uuid)]
UUID_UTILS_COMPAT = [Custom("uuid_utils.compat:uuid4", _uuid)]
FASTUUID = [Custom("fastuuid:uuid4", _uuid)]
SECRETS = [Custom("secrets:token_bytes", _token)]
