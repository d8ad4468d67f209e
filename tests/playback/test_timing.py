"""What the clock decided in the recording, it decides again."""

import asyncio
import itertools
import queue
import threading
import time
from concurrent import futures

import anyio
import httpx
import openai
import pytest
import trio
from canned import serving
from lab import effects

import unspool
from unspool.playback import served

SLOW_S, TIMEOUT_S = 0.9, 0.2


@unspool.tool
def search():
    effects.append("search")
    time.sleep(SLOW_S)
    return "fresh"


@unspool.tool
async def think(seconds):
    effects.append("think")
    await anyio.sleep(seconds)
    return seconds


async def wait_for_a_thread():
    try:
        return await asyncio.wait_for(asyncio.to_thread(search), TIMEOUT_S)
    except TimeoutError:
        return "late"


async def wait_without_cancelling():
    done, pending = await asyncio.wait([asyncio.create_task(think(SLOW_S))], timeout=TIMEOUT_S)
    await asyncio.gather(*pending)
    return "fresh" if done else "late"


async def sleep_and_look():
    task = asyncio.create_task(think(SLOW_S))
    await asyncio.sleep(TIMEOUT_S)
    was_done = task.done()
    await task
    return "fresh" if was_done else "late"


async def cancel_after_quick_calls():
    try:
        async with asyncio.timeout(0.5):
            return [await think(seconds) for seconds in (0.01, 0.01, 5)]
    except TimeoutError:
        return "late"


def result_of_a_future():
    with futures.ThreadPoolExecutor() as pool:
        try:
            return pool.submit(search).result(TIMEOUT_S)
        except TimeoutError:
            return "late"


def join_a_thread():
    (thread := threading.Thread(target=search)).start()
    thread.join(TIMEOUT_S)
    was_alive = thread.is_alive()
    thread.join()
    return "late" if was_alive else "fresh"


def get_from_a_queue():
    found = queue.Queue()
    threading.Thread(target=lambda: found.put(search())).start()
    try:
        return found.get(timeout=TIMEOUT_S)
    except queue.Empty:
        return found.get() and "late"


async def abandon_under_trio():
    with trio.move_on_after(TIMEOUT_S):
        return await trio.to_thread.run_sync(search, abandon_on_cancel=True)
    return "late"


async def cancel_under_trio():
    with trio.move_on_after(TIMEOUT_S):
        return await think(5)
    return "late"


@pytest.mark.parametrize(
    "program",
    [
        wait_for_a_thread,
        wait_without_cancelling,
        sleep_and_look,
        cancel_after_quick_calls,
        result_of_a_future,
        join_a_thread,
        get_from_a_queue,
        abandon_under_trio,
        cancel_under_trio,
    ],
)
def test_a_call_that_came_too_late_does_so_again(lab, program):
    def start():
        if not asyncio.iscoroutinefunction(program):
            return program()
        if "trio" not in program.__name__:
            return asyncio.run(program())
        result = trio.run(program)
        time.sleep(SLOW_S * ("abandon" in program.__name__))
        return result

    run = lab.record(start)
    assert lab.result == "late"
    lab.replay(run, start)
    assert (lab.result, effects) == ("late", [])


def test_only_the_programs_own_timeouts_hold_a_call_back(lab):
    async def program():
        heartbeat = asyncio.create_task(beat())
        await asyncio.wait_for(think(0.3), 30)
        heartbeat.cancel()

    async def beat():
        for _ in itertools.count():
            await asyncio.sleep(0.01)

    assert "outlasted" not in lab.record(program).path.read_text()
    assert "outlasted" in lab.record(sleep_and_look).path.read_text()


def test_calls_under_trio_end_in_their_recorded_order(lab):
    async def race():
        ended = []

        async def run(seconds):
            ended.append(await think(seconds))

        async with trio.open_nursery() as nursery:
            for seconds in (0.5, 0.1, 0.3):
                nursery.start_soon(run, seconds)
        return ended

    lab.round_trip(lambda: trio.run(race))
    assert lab.result == [0.1, 0.3, 0.5]


def test_waiting_for_a_call_that_was_given_up_ends_and_says_so(lab, monkeypatch):
    monkeypatch.setattr(served, "PATIENCE_S", 0.1)

    async def program(timeout):
        with anyio.move_on_after(timeout):
            await think(5)

    run = lab.record(lambda: program(0.1))
    with pytest.raises(unspool.ReplayMismatchError, match=r"think \(row 1\) was given up"):
        lab.replay(run, lambda: program(None))


def test_a_client_gives_up_on_a_long_retry_after_again(lab):
    def program():
        client = openai.OpenAI(base_url=f"{server.url}/v1")
        with pytest.raises(openai.RateLimitError) as caught:
            client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
        return caught.value.response.headers["retry-after"]

    with serving(lambda *_: (429, {"retry-after": "3600"}, {"error": {}})) as server:
        run = lab.record(program)
    lab.replay(run, program)
    assert lab.result == "3600"


@pytest.mark.parametrize("method", ["batch", "abatch"])
def test_each_place_in_a_batch_gets_the_answer_that_it_had(lab, method):
    from langchain_openai import ChatOpenAI

    numbers = itertools.count()

    def answer(*_):
        number = next(numbers)
        time.sleep(number * 7 % 10 / 100)
        return {"choices": [{"message": {"role": "assistant", "content": f"poem {number}"}}]}

    async def program():
        clients = {"http_client": httpx.Client(), "http_async_client": httpx.AsyncClient()}
        model = ChatOpenAI(model="m", base_url=f"{server.url}/v1", **clients)
        replies = getattr(model, method)(["A poem."] * 16)
        return [reply.content for reply in (await replies if method == "abatch" else replies)]

    with serving(answer) as server:
        run = lab.record(program)
    first = lab.result
    with unspool.replay(run.id) as receipt:
        lab.call(program)
    assert (lab.result, len(set(first)), receipt.inexact) == (first, 16, [])
