"""Give each asyncio task its branch, as `threads.py` does for threads."""

from __future__ import annotations

from typing import Any

from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import timeouts
from unspool.recorder.branches import origin_of
from unspool.recorder.current import current


def _create_task(original: Any) -> Any:
    Task, current_task = (
        original.__globals__["tasks"].Task,
        original.__globals__["tasks"].current_task,
    )

    def create_task(self: Any, coro: Any, **options: Any) -> Any:
        task = original(self, coro, **options)
        # A task factory may make any kind of object.
        if (here := current()) is not None and (type(task) is Task or hasattr(task, "get_coro")):
            task._unspool_branch = origin_of(coro, here, current_task(self))
        return task

    return create_task


HOOKS = [Custom("asyncio.base_events:BaseEventLoop.create_task", _create_task), *timeouts.ASYNCIO]
