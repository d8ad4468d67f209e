"""Which calls of a replay are made one after the other: those of one task, or one strand."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from typing import Any

from unspool.model.interrupts import ignored
from unspool.recorder.branches import OF_TASK


def callers_of(branch: str, strand: str) -> tuple[str, ...]:
    """None in a worker process, which gets whichever job is next."""
    modules: dict[str, Any] = sys.modules
    if (processes := modules.get("multiprocessing")) and processes.parent_process():
        return ()
    # Under uvloop, trio and gevent a task has no branch, and so no strand of its own.
    names = [os.getpid(), get_ident(), branch]
    threads = modules.get("threading")
    is_shared = not branch and threads is not None and threads.main_thread().ident != get_ident()
    with ignored(KeyError, RuntimeError, AttributeError):
        task = modules["asyncio"].current_task()
        is_shared = getattr(task, OF_TASK, None) is None or not branch
        names.append(task.get_name())
    with ignored(KeyError, RuntimeError, AttributeError):
        names.append(id(modules["trio"].lowlevel.current_task()))
        is_shared = True
    with ignored(KeyError, AttributeError):
        names.append(id(greenlet := modules["greenlet"].getcurrent()))
        is_shared |= greenlet.parent is not None
    caller = " ".join(map(str, names))
    return (caller,) if is_shared else (caller, f"{os.getpid()} {strand or branch or 'main'}")
