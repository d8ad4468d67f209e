"""An async generator that the program leaves unfinished is closed as it is without unspool."""

import asyncio
import gc

import pytest

import unspool
from unspool.calls.arguments import Signature
from unspool.hooks.kinds import Scope
from unspool.hooks.seen import Seen

# The loop closes them in the order of a set, so a few could be lucky.
MANY = 40


def hooked(function):
    hook = Scope("app:stream", "step", lambda _: Seen("stream"))
    return hook.wrapper(function, Signature(function))


@pytest.mark.parametrize("wrap", [hooked, unspool.traced, unspool.tool])
@pytest.mark.parametrize("closed_by", ["the loop's end", "the collector"])
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_it_is_cleaned_up_once_and_in_silence(wrap, closed_by, caplog):
    cleaned, kept = [], []

    @wrap
    async def stream(number):
        try:
            yield number
        finally:
            await asyncio.sleep(0)
            cleaned.append(number)

    async def program():
        for number in range(MANY):
            cycle = [stream(number)]
            cycle.append(cycle)
            await anext(cycle[0])
            kept.append(cycle)
        if closed_by == "the collector":
            del cycle, kept[:]
            gc.collect()
            for _ in range(10):
                await asyncio.sleep(0)
            assert len(cleaned) == MANY

    with unspool.run() as recording:
        asyncio.run(program())
    assert (sorted(cleaned), caplog.text) == (list(range(MANY)), "")
    assert [span.status for span in unspool.load(recording.id).spans] == ["cancelled"] * MANY
