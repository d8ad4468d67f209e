"""A replay never hangs, and gives hints that work when pasted."""

import asyncio
import json
import re
import shlex
import threading
import traceback

import httpx
import pytest
from canned import serving
from support import cli, write_program

import unspool
from unspool import ReplayMismatchError
from unspool.playback import watchdog

pytestmark = pytest.mark.slow


def ask(server, text="Hi", **more):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **more}
    return httpx.post(f"{server.url}/v1/chat/completions", json=body).json()


def pasted(command, folder):
    return cli(*shlex.split(command)[1:], cwd=folder)


def test_the_hint_of_a_mismatch_starts_the_same_command_from_that_row(tmp_path):
    source = "import unspool, sys\nfor n in (1, {}): print(unspool.tool(abs)(n))"
    write_program(tmp_path, source.format(2))
    write_program(tmp_path, source.format(3), "new one.py")
    cli("run", "--dir", "else where", "program.py", cwd=tmp_path)
    result = cli("replay", "--dir", "else where", "--", "new one.py", cwd=tmp_path)
    hint = re.search("try: (.*)", result.stderr)[1]
    assert " --from 2 " in hint
    assert pasted(hint, tmp_path).stdout == "1\n3\n"


def test_a_wait_for_what_a_served_tool_would_have_done_ends_and_says_where(lab, monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE_S", 0.5)

    def with_threads():
        ready = threading.Event()
        unspool.tool(lambda: ready.set())()
        ready.wait()

    async def with_tasks():
        ready = asyncio.Event()
        unspool.tool(lambda: ready.set())()
        await ready.wait()

    for program in (with_threads, lambda: asyncio.run(with_tasks())):
        with pytest.raises(
            ReplayMismatchError, match=r"at test_hints_and_waits.py:\d+: .*ready.wait"
        ):
            lab.replay(lab.record(program), program)


def test_a_command_that_hangs_after_a_mismatch_is_ended(tmp_path):
    source = """
        import queue, threading, unspool
        found = queue.Queue()
        threading.Thread(target=lambda: found.put(unspool.tool(abs)({}))).start()
        print(found.get())
    """
    write_program(tmp_path, source.format(1))
    cli("run", "program.py", cwd=tmp_path)
    write_program(tmp_path, source.format(2))
    result = cli("replay", "--json", cwd=tmp_path)
    changed, waiting = json.loads(result.stdout)["mismatches"]
    assert (result.returncode, "its arguments changed" in changed) == (1, True)
    assert "print(found.get())" in waiting


@pytest.mark.parametrize("written", [str, json.dumps])
def test_a_traceback_has_none_of_our_frames_and_may_be_sent_to_the_model(lab, written):
    def divide():
        return 1 / 0

    def program(function):
        try:
            function()
        except ZeroDivisionError:
            ask(server, written(text := traceback.format_exc()))
        return text

    marked = unspool.traced(unspool.tool(divide))
    with serving(lambda *_: {"choices": []}) as server:
        run = lab.record(lambda: program(marked))
        assert lab.result == program(divide)
    with unspool.replay(run.id) as receipt:
        program(marked)
    assert [change["recorded"] for change in receipt.tolerated] == ["the frames of a traceback"]
