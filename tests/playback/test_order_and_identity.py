"""Which calls had to follow each other, and which value stands for which."""

import asyncio
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import unspool
from unspool import ReplayMismatchError
from unspool.analysis.actions import diff_actions

charge = unspool.tool(lambda x=0: "charged", name="charge")
ship = unspool.tool(lambda x=0: "shipped", name="ship")


async def called(tool):
    await asyncio.sleep(0)
    tool()


def awaiting(start):
    async def main(tools):
        for tool in tools:
            await start(tool)

    return lambda *tools: asyncio.run(main(tools))


def by_result(*tools):
    with ThreadPoolExecutor(2) as pool:
        for tool in tools:
            pool.submit(tool).result()


def by_join(*tools):
    for tool in tools:
        (thread := threading.Thread(target=tool)).start()
        thread.join()


def partly_direct(*tools):
    for tool in tools:
        tool() if tool is charge else by_result(tool)


IN_TURN = {
    "wait_for": awaiting(lambda tool: asyncio.wait_for(called(tool), 5)),
    "task": awaiting(lambda tool: asyncio.create_task(called(tool))),
    "to_thread": awaiting(asyncio.to_thread),
    "nested": awaiting(lambda tool: asyncio.wait_for(asyncio.to_thread(tool), 5)),
    "result": by_result,
    "join": by_join,
    "partly direct": partly_direct,
}


@pytest.mark.parametrize("how", IN_TURN.values(), ids=IN_TURN)
def test_calls_that_were_each_waited_for_keep_their_order(lab, how):
    run = lab.record(lambda: how(charge, ship))
    assert unspool.diff(run, lab.replay(run, lambda: how(charge, ship))).same
    other = lab.record(lambda: how(ship, charge))
    assert [change.what for change in unspool.diff(run, other).changes] == ["order"]
    assert not diff_actions(run, other).same
    with pytest.raises(ReplayMismatchError, match="in another order: tool ship"):
        lab.replay(run, lambda: how(ship, charge))


def submitted_slowly(*tools):
    with ThreadPoolExecutor(2) as pool:
        futures = [(pool.submit(tool), time.sleep(0.03))[0] for tool in tools]
        return [future.result() for future in futures]


def awaited_later(*tools):
    async def work(tool):
        await asyncio.sleep(0.01 + tools.index(tool) / 30)
        tool()

    async def main():
        tasks = {tool: asyncio.create_task(work(tool)) for tool in (charge, ship)}
        for tool in tools:
            await tasks[tool]

    asyncio.run(main())


async def left_running(tool):
    task = asyncio.create_task(called(tool))
    await asyncio.sleep(0.01)
    return task


@pytest.mark.parametrize(
    "how",
    [
        submitted_slowly,
        awaited_later,
        awaiting(left_running),
        awaiting(lambda tool: asyncio.wait_for(left_running(tool), 5)),
    ],
)
def test_calls_that_only_happened_not_to_overlap_may_change_places(lab, how):
    run = lab.record(lambda: how(charge, ship))
    assert unspool.diff(run, lab.record(lambda: how(ship, charge))).same
    assert unspool.diff(run, lab.replay(run, lambda: how(ship, charge))).same


def with_ids(program):
    return lambda: program(str(uuid.uuid4()), str(uuid.uuid4()))


CHANGES = {
    "swapped ids": (lambda u, v: (charge([u, v]), ship(u)), lambda u, v: (charge([u, v]), ship(v))),
    "one id to two": (lambda u, v: (charge(u), ship(u)), lambda u, v: (charge(u), ship(v))),
    "two ids to one": (lambda u, v: (charge(u), ship(v)), lambda u, v: (charge(u), ship(u))),
    "1 to True": (lambda *_: charge([1]), lambda *_: charge([True])),
    "s to ms": (lambda *_: charge(int(time.time())), lambda *_: charge(int(time.time() * 1000))),
    "below a fresh key": (lambda u, v: charge({u: 1, v: 2}), lambda u, v: charge({u: 1, v: 3})),
}


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_a_value_that_only_looks_alike_is_a_difference(lab, before, after):
    run, again, other = (lab.record(with_ids(each)) for each in (before, before, after))
    assert unspool.diff(run, again).same
    assert not unspool.diff(run, other).same and not diff_actions(run, other).same
    with pytest.raises(ReplayMismatchError):
        lab.replay(run, with_ids(after))


def test_ids_of_calls_that_raced_are_not_held_to_a_chance_pairing(lab):
    async def work(delay):
        charge(id := str(uuid.uuid4()))
        await asyncio.sleep(delay)
        ship(id)

    async def main(*delays):
        await asyncio.gather(*map(work, delays))

    a, b = (lab.record(lambda d=d: asyncio.run(main(*d))) for d in ((0, 0.02), (0.02, 0)))
    assert unspool.diff(a, b).same and diff_actions(a, b).same
