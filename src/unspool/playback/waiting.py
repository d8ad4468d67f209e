"""Wait under whichever async library runs the program."""

from __future__ import annotations

import sys
import time
from concurrent.futures import Future

_POLL_S = 0.001


def _under_trio() -> bool:
    trio = sys.modules.get("trio")
    try:
        return trio is not None and trio.lowlevel.current_task() is not None
    except RuntimeError:
        return False


async def sleep(seconds: float) -> None:
    import asyncio

    await (sys.modules["trio"] if _under_trio() else asyncio).sleep(seconds)


async def wait_for(future: Future[None], seconds: float) -> None:
    """Until it is done, or the time is up."""
    import asyncio

    if _under_trio():
        end = time.monotonic() + seconds
        while not future.done() and time.monotonic() < end:
            await sleep(_POLL_S)
    else:
        await asyncio.wait([asyncio.wrap_future(future)], timeout=seconds)
