"""A replay is refused for a true reason, never hangs, and gives hints that work when pasted."""

import asyncio
import json
import re
import shlex
import threading
import traceback

import httpx
import pytest
from canned import serving
from lab import effects
from support import cli, write_program

import unspool
from unspool import ReplayMismatchError
from unspool.playback import watchdog

pytestmark = pytest.mark.slow

ROUTER = """
    import httpx, sys

    def refund():
        open("effects", "a").write("refund")

    class Mail:
        def notify(self):
            open("effects", "a").write("notify")

    messages = [{"role": "user", "content": "Hi"}]
    reply = httpx.post(sys.argv[1], json={"model": "m", "messages": messages})
    for call in reply.json()["choices"][0]["message"]["tool_calls"]:
        {"refund": refund, "notify": Mail().notify}[call["function"]["name"]]()
"""


def calling(*names):
    calls = [
        {"id": n, "type": "function", "function": {"name": n, "arguments": "{}"}} for n in names
    ]
    return lambda *_: {"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}


def ask(server, text="Hi", **more):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **more}
    return httpx.post(f"{server.url}/v1/chat/completions", json=body).json()


def pasted(command, folder):
    return cli(*shlex.split(command)[1:], cwd=folder)


def test_a_tool_whose_result_never_goes_back_is_refused_and_the_hint_mends_that(tmp_path):
    write_program(tmp_path, ROUTER)
    with serving(calling("refund", "notify")) as server:
        cli("run", "program.py", f"{server.url}/v1/chat/completions", cwd=tmp_path)
        (tmp_path / "effects").unlink()
        refused = cli("replay", cwd=tmp_path)
        assert (refused.returncode, (tmp_path / "effects").exists()) == (2, False)
        assert "(row 1) asked for the tool refund" in " ".join(refused.stderr.split())
        assert (
            pasted(
                re.search("`(unspool run .*?)`", refused.stderr, re.DOTALL)[1], tmp_path
            ).returncode
            == 0
        )
    assert (tmp_path / "effects").read_text() == "refundnotify"
    receipt = json.loads(cli("replay", "--json", cwd=tmp_path).stdout)
    assert (receipt["status"], receipt["tool_calls_served"]) == ("faithful", 2)
    assert (tmp_path / "effects").read_text() == "refundnotify"


def test_a_forced_call_is_a_structured_answer_unless_the_program_has_that_function(
    lab, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    forced = {"tool_choice": {"type": "function", "function": {"name": "refund"}}}
    with serving(calling("refund")) as server:
        run = lab.record(lambda: ask(server, **forced))
    lab.replay(run, lambda: ask(server, **forced))
    write_program(tmp_path, ROUTER)
    with pytest.raises(unspool.UnspoolError, match="asked for the tool refund"):
        unspool.replay(run.id)


def test_one_marked_dispatcher_serves_the_calls_that_it_is_given(lab):
    dispatch = unspool.tool(effects.append, name="dispatch")

    def program(count):
        for call in ask(server)["choices"][0]["message"]["tool_calls"][:count]:
            dispatch(call["function"]["name"])

    with serving(calling("refund", "notify")) as server:
        whole, half = lab.record(lambda: program(2)), lab.record(lambda: program(1))
    lab.replay(whole, lambda: program(2))
    assert effects == []
    with pytest.raises(unspool.UnspoolError, match="asked for the tool notify"):
        unspool.replay(half.id)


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
        with pytest.raises(ReplayMismatchError, match=r"at test_refusals.py:\d+: .*ready.wait"):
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
