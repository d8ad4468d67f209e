"""Give each asyncio task its branch, as `threads.py` does for threads."""

from __future__ import annotations

from typing import Any

from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import timeouts
from unspool.recorder.branches import OF_TASK
from unspool.recorder.current import current
from unspool.recorder.spans import branch_for


def _create_task(original: Any) -> Any:
    def create_task(self: Any, coro: Any, **options: Any) -> Any:
        task = original(self, coro, **options)
        # A task factory may make any kind of object.
        if hasattr(task, "get_coro") and (branch := branch_for(current(), coro)):
            setattr(task, OF_TASK, branch)
        return task

    return create_task


HOOKS = [Custom("asyncio.base_events:BaseEventLoop.create_task", _create_task), *timeouts.ASYNCIO]
