"""Give each asyncio task its branch, as `threads.py` does for threads."""

from __future__ import annotations

import sys
from types import CoroutineType
from typing import Any

from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import timeouts
from unspool.recorder.branches import origin_of
from unspool.recorder.current import current

_ONLY_RETURNS = 16  # Bytes of code, too few to hold a call. Frameworks start many empty callbacks.


def _create_task(original: Any) -> Any:
    current_task = sys.modules["asyncio.tasks"].current_task

    def create_task(self: Any, coro: Any, **options: Any) -> Any:
        task = original(self, coro, **options)
        if type(coro) is CoroutineType and len(coro.cr_code.co_code) <= _ONLY_RETURNS:
            return task
        if (here := current()) is not None:
            try:  # noqa: SIM105 - most tasks come this way
                task._unspool_branch = origin_of(coro, here, current_task(self))
            except AttributeError:  # A task factory may make any kind of object.
                pass
        return task

    return create_task


HOOKS = [Custom("asyncio.base_events:BaseEventLoop.create_task", _create_task), *timeouts.ASYNCIO]
