"""Which calls of a replay are made one after the other: those of one thread and one task."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from typing import Any

from unspool.model.interrupts import ignored


def thread_and_task(branch: str) -> str:
    """Empty in a worker process, which gets whichever job is next."""
    modules: dict[str, Any] = sys.modules
    if (processes := modules.get("multiprocessing")) and processes.parent_process():
        return ""
    # Under uvloop, trio and gevent a task has no branch.
    names = [os.getpid(), get_ident(), branch]
    with ignored(KeyError, RuntimeError, AttributeError):
        names.append(modules["asyncio"].current_task().get_name())
    with ignored(KeyError, RuntimeError, AttributeError):
        names.append(id(modules["trio"].lowlevel.current_task()))
    with ignored(KeyError, AttributeError):
        names.append(id(modules["greenlet"].getcurrent()))
    return " ".join(map(str, names))
