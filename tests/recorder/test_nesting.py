"""Each span gets the right parent, across tasks, threads, generators and processes."""

import asyncio
import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import cli, outline, write_program

import unspool


@unspool.traced
def leaf(value=None):
    return value


def parents(run):
    return sorted((span.name, span.parent and run.by_id[span.parent].name) for span in run.spans)


def test_a_pool_follows_each_task_and_keeps_nothing_for_the_next_run():
    with ThreadPoolExecutor(2) as pool:
        with unspool.run() as first, unspool.span("outer"):
            list(pool.map(leaf, range(4)))
        pool.submit(leaf).result()
        with unspool.run() as second:
            pool.submit(leaf).result()
    assert parents(unspool.load(first.id)) == [("leaf", "outer")] * 4 + [("outer", None)]
    assert parents(unspool.load(second.id)) == [("leaf", None)]


def test_a_thread_belongs_to_the_span_that_started_it():
    with unspool.run() as run, unspool.span("outer"):
        thread = threading.Thread(target=leaf)
        thread.start()
        thread.join()
    assert parents(unspool.load(run.id)) == [("leaf", "outer"), ("outer", None)]


async def test_concurrent_tasks_keep_their_own_parents_and_all_end():
    async def branch(number):
        async with unspool.span(f"branch {number}"):
            await asyncio.sleep(0)
            leaf(number)

    async with unspool.run() as opened:
        await asyncio.gather(*map(branch, range(200)))
    run = unspool.load(opened.id)
    assert {span.status for span in run.spans} == {"ok"}
    leaves = [span for span in run.spans if span.name == "leaf"]
    assert [run.by_id[s.parent].name for s in leaves] == [f"branch {s.output}" for s in leaves]


async def test_a_generator_holds_its_own_calls_and_not_its_consumers(caplog):
    @unspool.traced
    async def produce():
        for number in range(5):
            yield leaf(number)

    async with unspool.run() as run:
        items = produce()
        async for item in items:
            with unspool.span("consumer"):
                if item == 1:
                    break
        await asyncio.create_task(items.aclose())
    assert outline(unspool.load(run.id)) == [
        "custom produce cancelled",
        "  custom leaf ok",
        "  custom leaf ok",
        "custom consumer ok",
        "custom consumer ok",
    ]
    assert not caplog.records


def test_a_generator_still_takes_what_is_sent_and_thrown():
    @unspool.traced
    def echo():
        try:
            while True:
                yield (yield)
        except KeyError:
            return "done"

    with unspool.run():
        generator = echo()
        next(generator)
        assert generator.send(5) == 5
        with pytest.raises(StopIteration, match="done"):
            generator.throw(KeyError())


def test_an_error_fails_the_spans_that_it_passed_and_warns_those_that_caught_it():
    with unspool.run() as opened, unspool.span("catcher"), pytest.raises(ValueError, match="no"):  # noqa: SIM117
        with unspool.span("passer"), unspool.span("raiser"):
            raise ValueError("no")
    run = unspool.load(opened.id)
    assert outline(run) == [
        "custom catcher warning",
        "  custom passer failed",
        "    custom raiser failed",
    ]
    assert {run.by_id[span.origin].name for span in run.spans} == {"raiser"}
    assert run.status == "warning"


def test_nothing_is_recorded_outside_a_run_or_when_disabled(store, monkeypatch):
    assert leaf(3) == 3
    unspool.route("a"), unspool.state({}), unspool.context(["x"]), unspool.note("text", "x")
    monkeypatch.setenv("UNSPOOL_DISABLE", "1")
    with unspool.run():
        assert leaf(4) == 4
    assert unspool.current_run() is None
    assert not store.exists()


def test_many_runs_leave_no_file_thread_or_input_behind():
    class Input:
        pass

    def record(count):
        for number in range(count):
            value = Input()
            try:
                with unspool.run(), unspool.span("work", input=value):
                    if number % 3:
                        raise ValueError(number)
            except ValueError:
                pass
        gc.collect()
        return weakref.ref(value), len(os.listdir("/dev/fd")), threading.active_count()

    _, *before = record(20)
    last_input, *after = record(500)
    assert after <= before
    assert last_input() is None


CHILDREN = """
    import multiprocessing, os, subprocess, sys, threading
    from concurrent.futures import ProcessPoolExecutor
    import unspool

    def work(name):
        with unspool.span(name):
            pass

    def busy(stop):
        while not stop.is_set():
            unspool.note("text", "x" * 500)

    if __name__ == "__main__":
        stop = threading.Event()
        threading.Thread(target=busy, args=[stop]).start()
        with unspool.span("parent"):
            for _ in range(4):
                if (pid := os.fork()) == 0:
                    work("forked")
                    os._exit(0)
                os.waitpid(pid, 0)
            stop.set()
            spawn = multiprocessing.get_context("spawn")
            child = spawn.Process(target=work, args=["spawned"])
            child.start()
            child.join()
            with ProcessPoolExecutor(1, spawn) as pool:
                pool.submit(work, "pooled").result()
            subprocess.run([sys.executable, "-c", "import program; program.work('command')"])
"""


@pytest.mark.parametrize("launched", [True, False])
def test_child_processes_join_the_run(tmp_path, launched):
    program = write_program(tmp_path, CHILDREN)
    if launched:
        cli("run", program, cwd=tmp_path, check=True)
    else:
        program.write_text(
            program.read_text().replace(
                'unspool.span("parent")', 'unspool.run(), unspool.span("parent")'
            )
        )
        subprocess.run([sys.executable, program], cwd=tmp_path, check=True)
    (summary,) = unspool.runs()
    run = unspool.load(summary)
    names = [*["forked"] * 4, "pooled", "python", "spawned"]
    assert [name for name, parent in parents(run) if parent == "parent"] == names
    assert ("command", "python") in parents(run)
    assert (len(run.spans), run.problems, run.status) == (9, [], "ok")
