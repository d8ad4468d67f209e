"""Calls that were missed, that failed with a status of 200, or that others report too."""

import http.client
import json
import subprocess

import anthropic
import pytest
from canned import HELLO, chat_reply, claude_reply, recorded_reply
from langchain_core.caches import InMemoryCache
from langchain_openai import ChatOpenAI
from support import cli, outline, with_models, write_program

import unspool

GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"
CHAT = "https://api.openai.com/v1/chat/completions"
CONVERSE = "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-micro-v1:0/converse"


def test_a_model_host_reached_past_the_hooks_is_named_and_the_cost_is_unknown(lab):
    def program():
        connection = http.client.HTTPConnection("127.0.0.1", lab.server.server_port)
        asked = json.dumps({"model": "m", "messages": HELLO})
        connection.request("POST", "/v1/chat/completions", asked)
        connection.getresponse().read()
        connection.close()

    run = lab.record(program)
    (problem,) = run.problems
    assert f"127.0.0.1:{lab.server.server_port}" in problem and "--gateway" in problem
    assert (run.totals.input_tokens, run.totals.cost_usd) == (None, None)


def test_other_programs_matter_only_where_no_call_was_seen(lab):
    def program(asks):
        subprocess.run(["env", "true"], check=True)
        if asks:
            anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=HELLO)

    assert lab.record(lambda: program(True)).problems == []
    assert "started env" in lab.record(lambda: program(False)).problems[0]
    quiet = lab.record(lambda: None)
    assert (quiet.problems, quiet.totals.cost_usd) == ([], 0)


def test_the_summary_says_that_calls_may_be_missing(tmp_path):
    program = write_program(tmp_path, "import os; os.system('env true')")
    said = with_models("run", program, env={"UNSPOOL_DIR": str(tmp_path)}).stderr
    assert "model calls may be missing" in said and "$0" not in said


@pytest.mark.parametrize(
    ("url", "reply"),
    [
        (GEMINI, {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        (GEMINI, {"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]}),
        (CHAT, chat_reply(finish_reason="error")),
        (CHAT, chat_reply(finish_reason="insufficient_system_resource")),
        (CONVERSE, {"output": {}, "stopReason": "malformed_tool_use"}),
        ("https://api.openai.com/v1/responses", {"status": "failed", "output": []}),
    ],
)
def test_a_reply_that_ended_in_an_error_has_failed(url, reply):
    run = recorded_reply(url, reply, {"model": "m", "messages": HELLO})
    assert (run.spans[0].status, run.status) == ("failed", "warning")


def test_a_filtered_image_is_a_signal():
    run = recorded_reply(GEMINI, {"candidates": [{"finishReason": "IMAGE_PROHIBITED_CONTENT"}]})
    assert unspool.explain(run).signals


def test_a_member_of_a_toolset_is_no_unknown_tool():
    use = {"type": "tool_use", "id": "t1", "name": "screenshot", "input": {}}
    asked = {"model": "m", "messages": HELLO, "tools": [{"type": "computer_toolset_20260801"}]}
    reply = claude_reply() | {"content": [use], "stop_reason": "tool_use"}
    run = recorded_reply("https://api.anthropic.com/v1/messages", reply, asked)
    assert "unknown_tool" not in [signal.rule for signal in unspool.explain(run).signals]


def test_a_cache_hit_in_langchain_costs_nothing(lab):
    def program():
        model = ChatOpenAI(model="gpt-4o-mini", cache=InMemoryCache())
        return [model.invoke("Name a kettle.").content for _ in range(3)]

    run = lab.round_trip(program)
    assert [span.call.cost_usd > 0 for span in run.spans if span.call] == [True, False, False]
    assert run.totals.input_tokens == lab.server.counts()["input_tokens"]


OWN_SPANS = """
    import anthropic, unspool
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

    trace.set_tracer_provider(TracerProvider())

    @anthropic.beta_tool
    @unspool.tool
    def weather(city: str) -> str:
        "Weather."
        open("effects", "a").write("x")
        return "sunny"

    runner = anthropic.Anthropic().beta.messages.tool_runner(
        model="claude-haiku-4-5", max_tokens=99, tools=[weather],
        messages=[{"role": "user", "content": "Oslo?"}])
    print(runner.until_done().content[0].text)
"""


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["@unspool.tool", ""])
def test_an_sdks_own_spans_add_no_row_and_its_tool_is_served(tmp_path, store, mark):
    witness = tmp_path / "effects"
    env = {"UNSPOOL_DIR": str(store), "UNSPOOL_ALLOW_WRITES": str(witness)}
    options = {"env": env, "cwd": tmp_path}
    source = OWN_SPANS.replace("@unspool.tool", mark)
    first = with_models("run", write_program(tmp_path, source), **options)
    kinds = [line.split()[0] for line in outline(unspool.load("last"))]
    assert (kinds.count("model"), kinds.count("tool")) == (2, 1)
    again = with_models("replay", "last", **options)
    assert "faithful" in again.stderr and again.stdout == first.stdout
    assert witness.read_text() == "x"


@pytest.mark.parametrize(
    ("sockets", "command", "is_doubtful"),
    [
        (60, "['sh', '-c', 'true']", True),
        (60, "['cp', __file__, 'copy.py']", False),
        (0, "'sed -n \\'1p;2p\\' program.py 2>&1 | wc -l', shell=True", False),
        (0, "'cat program.py | sh -n || true', shell=True", True),
    ],
)
def test_only_a_program_that_might_call_a_model_casts_doubt(
    tmp_path, sockets, command, is_doubtful
):
    source = f"""
        import socket, subprocess
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range({sockets})]
        subprocess.run({command}, check=True)
    """
    done = cli("run", write_program(tmp_path, source), cwd=tmp_path)
    assert (done.returncode, "model calls may be missing" in done.stderr) == (0, is_doubtful)


@pytest.mark.parametrize(("code", "caught"), [(0, False), (3, False), (0, True)])
def test_a_long_run_is_not_read_for_its_summary_and_still_warns(tmp_path, code, caught):
    source = f"""
        import contextlib, subprocess, sys, unspool
        for number in range(450):
            with contextlib.suppress(ZeroDivisionError), unspool.span("step"):
                1 / (number + (not {caught}))
        subprocess.run(["sh", "-c", "exit 0"])
        sys.exit({code})
    """
    said = cli("run", write_program(tmp_path, source)).stderr
    assert f"ended with status {code}" in said
    assert "model calls may be missing: none was seen, and the program started sh" in said
    assert ("unspool explain" in said) == (bool(code) or caught)
