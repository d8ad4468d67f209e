"""`unspool run` and `unspool replay` of a program that only the gateway sees."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import model_server
import pytest
from support import UNSPOOL, with_models, write_program

import unspool
from unspool.gateway.codex import Codex
from unspool.gateway.routes import upstreams_in
from unspool.providers.coding_agents import steady

FOREIGN = [sys.executable, "-I", str(Path(__file__).parent / "programs" / "foreign.py")]


@pytest.fixture
def cli(tmp_path, store):
    """It can start `./bun`, which stands for a program in another language."""
    bun = write_program(tmp_path, f'#!/bin/sh\nexec {" ".join(FOREIGN)} "$@"\n', "bun")
    bun.chmod(0o755)

    def run(*words, **env):
        own = {"UNSPOOL_DIR": str(store), "UNSPOOL_ALLOW_WRITES": str(tmp_path / "effects")}
        return with_models(*words, env=own | env, cwd=tmp_path)

    return run


def test_a_program_is_recorded_replayed_and_forked(cli):
    first = cli("run", "--", "./bun")
    run = unspool.load("last")
    assert first.stdout == "Reply to: Oslo?\n" and "warning" not in first.stderr
    assert first.stderr.count("under Bun, agents and tools are inferred") == 1
    assert (run.totals.model_calls, run.totals.input_tokens) == (1, first.counts["input_tokens"])

    again = cli("replay", run.id, "--json")
    receipt = json.loads(again.stdout)
    assert (receipt["faithful"], receipt["live"], again.requests) == (True, [], [])
    assert first.stdout in again.stderr

    changed = cli("replay", run.id, QUESTION="Lima?")
    assert (changed.exit_status, changed.requests) == (1, [])
    assert "HTTP 400, retry: false" in changed.stderr and "Lima?" in changed.stderr

    fork = cli("replay", run.id, "--on-mismatch", "live", QUESTION="Lima?")
    assert (fork.stdout, len(fork.requests)) == ("Reply to: Lima?\n", 1)
    assert "forked" in fork.stderr


def test_tools_outside_python_run_again_and_the_receipt_says_so(cli, tmp_path):
    first = cli("run", "--", "./bun", "tools")
    run = unspool.load("last")
    held = cli("replay", run.id, UNSPOOL_ALLOW_WRITES="")
    assert (held.exit_status, held.stdout, held.requests) == (0, first.stdout, [])
    assert "ran again: tool weather, outside Python" in held.stderr
    assert "nothing live" not in held.stderr and (tmp_path / "effects").read_text() == "Oslo"

    again = cli("replay", run.id, "--live-tools")
    assert "live: tool weather, outside Python" in again.stderr

    other = '3={"tool_calls": [{"name": "weather", "arguments": {"city": "Lima"}}]}'
    fork = cli("replay", run.id, "--live-tools", "--set", other)
    assert (fork.stdout, len(fork.requests)) == ("Answer: sun in Lima\n", 1)
    assert (tmp_path / "effects").read_text() == "OsloOsloLima"


def test_without_the_gateway_the_summary_says_what_to_try(cli):
    said = cli("run", "--no-gateway", "--", "./bun").stderr
    assert "0 model calls" in said and "--gateway" in said and "$0" not in said


def test_each_call_can_be_a_run_of_its_own(cli):
    cli("run", "--each", "--", "./bun", "tools")
    assert [run.totals.model_calls for run in unspool.runs()] == [1, 1]


def test_without_content_it_keeps_the_tokens(cli):
    counts = cli("run", "--no-content", "--", "./bun", "tools").counts
    run = unspool.load("last")
    assert run.totals.input_tokens == counts["input_tokens"]
    assert "Oslo" not in run.path.read_text()


def test_a_variable_of_a_dotenv_file_is_not_hidden(cli, tmp_path):
    (tmp_path / ".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:9/v1\n")
    show = ["sh", "-c", 'echo "[$OPENAI_BASE_URL]"']
    done = cli("run", "--gateway", "--", *show, OPENAI_BASE_URL="")
    assert done.stdout == "[]\n" and "OPENAI_BASE_URL is in a .env file" in done.stderr


SHOW = 'echo "${OPENAI_BASE_URL-unset} ${ANTHROPIC_BASE_URL-unset} ${OLLAMA_HOST-unset}"'


@pytest.mark.parametrize(
    ("name", "flags", "shown"),
    [
        ("start.sh", [], "unset unset ollama.test"),
        ("deno", [], "unset unset G/ollama_host"),
        ("claude", [], "unset G/anthropic_base_url ollama.test"),
        ("start.sh", ["--gateway"], "G/openai_base_url/v1 G/anthropic_base_url G/ollama_host"),
    ],
)
def test_a_variable_is_changed_only_where_that_changes_no_address(tmp_path, name, flags, shown):
    program = write_program(tmp_path, f"#!/bin/sh\n{SHOW}\n", name)
    program.chmod(0o755)
    env = {"PATH": os.environ["PATH"], "UNSPOOL_DIR": str(tmp_path), "OLLAMA_HOST": "ollama.test"}
    done = subprocess.run([*UNSPOOL, "run", *flags, "--", program], env=env, capture_output=True)
    assert re.sub(r"http://127.0.0.1:\d+/\w+", "G", done.stdout.decode()) == f"{shown}\n"


@pytest.mark.parametrize(
    ("given", "address"),
    [("127.0.0.1:8", "http://127.0.0.1:8"), ("box/ollama", "http://box:11434/ollama")],
)
def test_ollamas_host_may_lack_its_scheme_and_its_port(given, address):
    assert upstreams_in({"OLLAMA_HOST": given})["OLLAMA_HOST"] == address


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the processes' variables")
def test_a_process_that_is_left_in_the_background_keeps_its_endpoint(tmp_path, store):
    os.mkfifo(tmp_path / "go")
    os.mkfifo(tmp_path / "said")
    line = f"(read word < go; {shlex.join(FOREIGN)} > said 2>&1) > /dev/null 2>&1 &"
    with model_server.start() as server:
        env = os.environ | model_server.client_env(server.url)
        command = [*UNSPOOL, "run", "--gateway", "--", "sh", "-c", line]
        subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=60)
        assert unspool.load("last").status == "ok"
        (tmp_path / "go").write_text("now\n")
        assert (tmp_path / "said").read_text() == "Reply to: Oslo?\n"


MIXED = """
    import os, subprocess, httpx, unspool

    @unspool.tool
    def research():
        return subprocess.check_output(["./bun", "tools"], text=True)

    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Hi."}]}
    reply = httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).json()
    print(reply["choices"][0]["message"]["content"], research(), flush=True)
    subprocess.run(["./bun"])
"""


@pytest.mark.slow
def test_pythons_own_call_counts_once_and_a_childs_go_below_its_tool(cli, tmp_path):
    first = cli("run", "--gateway", write_program(tmp_path, MIXED))
    run = unspool.load("last")
    kinds = [(span.depth, span.kind) for span in run.walk() if span.depth < 2]
    assert kinds == [(0, "model"), (0, "tool"), (1, "command"), (0, "command"), (1, "model")]
    assert run.totals.model_calls == first.counts["model_calls"] == 4
    again = cli("replay", run.id)
    assert (again.exit_status, again.stdout, again.requests) == (0, first.stdout, []), again.stderr
    assert "ran again: ./bun (it calls a model or a tool)" in again.stderr
    assert (tmp_path / "effects").read_text() == "Oslo"
    fork = cli("replay", run.id, "--from", "1", "--live-tools")
    assert unspool.load("last").totals.model_calls == len(fork.requests) == 4


OWN_PROVIDER = 'model_provider = "own"\n[model_providers.own]\nbase_url = "http://own.test/v1"'


@pytest.mark.parametrize(
    ("config", "words", "upstream", "command"),
    [
        ("", "exec go", "https://api.openai.com/v1", '-c openai_base_url="G" exec go'),
        (OWN_PROVIDER, "go", "http://own.test/v1", '-c model_providers.own.base_url="G" go'),
        ("", "-c openai_base_url=http://a.test", "http://a.test", '-c openai_base_url="G"'),
        ("", "exec -c a=1", "https://api.openai.com/v1", 'exec -c openai_base_url="G" -c a=1'),
        ("", "--profile work", None, "--profile work"),
    ],
)
def test_codex_is_pointed_at_the_gateway_by_a_flag(tmp_path, config, words, upstream, command):
    (tmp_path / "config.toml").write_text(config)
    codex = Codex(["codex", *words.split()], {"CODEX_HOME": str(tmp_path)})
    assert codex.upstreams.get("codex") == upstream
    pointed = " ".join(codex.command(dict.fromkeys(codex.upstreams, "G"))[1:])
    assert pointed == command.replace('"G"', '"G" -c features.enable_request_compression=false')


def claude_code(session, result, system="x-anthropic-billing-header: cc_version=2"):
    content = [{"type": "tool_result", "content": result}]
    return {
        "system": [{"text": system}],
        "metadata": {"user_id": json.dumps({"session_id": session})},
        "messages": [{"role": "user", "content": content}],
    }


def test_only_a_coding_agents_own_ids_and_timings_are_left_out_of_the_comparison():
    one, two = (f"Done.\nagentId: a{digit * 16}\nduration_ms: {digit}" for digit in "12")
    assert steady(claude_code("a", one)) == steady(claude_code("b", two))
    assert steady(claude_code("a", one)) != steady(claude_code("a", one.replace("Done", "Failed")))
    assert steady(claude_code("a", one, "Other.")) != steady(claude_code("a", two, "Other."))
