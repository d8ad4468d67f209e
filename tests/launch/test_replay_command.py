"""`unspool replay`, from outside."""

import json
import shutil
import sys

import check
import pytest
from support import cli, with_models, write_program

import unspool

pytestmark = pytest.mark.slow

TOOLS = """
    import os, subprocess, sys

    def lookup(key):
        open("effects", "a").write(key)
        return key.upper()

    BY_NAME = {"lookup": lookup}

    if __name__ == "__main__":
        print(BY_NAME["lookup"](input("Key? ")), flush=True)
        subprocess.run([sys.executable, "-c", "import program; print(program.lookup('child'))"])
        sys.exit(int(os.environ.get("STATUS", 4)))
"""


@pytest.fixture
def tools(tmp_path, witness):
    write_program(tmp_path, TOOLS)
    result = cli("run", "--tool", "program:lookup", "program.py", input="typed\n", cwd=tmp_path)
    assert (result.stdout, result.stderr.count("warning")) == ("Key? TYPED\nCHILD\n", 0)
    witness.unlink()
    return unspool.load()


def test_typed_lines_named_tools_and_child_processes_come_from_the_tape(tools, tmp_path, witness):
    result = cli("replay", tools.id, input="", cwd=tmp_path.parent)
    assert (result.returncode, result.stdout) == (0, "Key? TYPED\nCHILD\n"), result.stderr
    assert not witness.exists()


def test_the_witness_shows_a_tool_that_runs(tools, tmp_path, witness):
    assert cli("replay", tools.id, "--live-tools", input="", cwd=tmp_path).returncode == 0
    assert witness.read_text() == "typedchild"


def test_the_receipt_is_the_only_thing_on_stdout_as_json(tools):
    receipt = json.loads(cli("replay", "--json").stdout)
    assert (receipt["status"], receipt["tool_calls_served"], receipt["source"]) == (
        "faithful",
        2,
        tools.id,
    )
    assert unspool.load(receipt["id"]).replay_of == tools.id


def test_another_exit_status_is_a_divergence(tools, monkeypatch):
    monkeypatch.setenv("STATUS", "0")
    result = cli("replay")
    assert result.returncode == 1
    assert "ended with exit status 0; in the recording it was 4" in result.stderr


def test_a_value_can_be_set_from_a_file(tools, tmp_path):
    (tmp_path / "value.txt").write_bytes(b"\xef\xbb\xbfwhat if\r\n")
    assert cli("replay", "--set", f"1=@{tmp_path}/value.txt").stdout == "Key? what if\nCHILD\n"


@pytest.mark.parametrize("forgery", ["another user", "edited command"])
def test_somebody_elses_file_never_chooses_what_runs(tools, tmp_path, monkeypatch, forgery):
    mailed = shutil.copy(tools.path, tmp_path / "mailed.jsonl")
    if forgery == "another user":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
    else:
        mailed.write_text(mailed.read_text().replace('"program.py"]', '"-m","this"]'))
    assert "add --tool program:lookup" in cli("replay", mailed, "--", "program.py").stderr
    refused = cli("replay", mailed, "--tool", "program:lookup")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "not recorded by you" in refused.stderr
    given = cli(
        "replay",
        mailed,
        "--tool",
        "program:lookup",
        "--",
        sys.executable,
        "program.py",
        cwd=tmp_path,
    )
    assert given.returncode == 0, given.stderr


def test_a_hand_written_loop_replays_once_its_tool_is_named(tmp_path):
    recorded = with_models(
        "run", "--tool", "openai_loop:get_weather", check.program("openai_loop"), cwd=tmp_path
    )
    assert [unspool.load().span(row).inferred for row in (1, 2, 3)] == [False] * 3
    replay = with_models("replay", cwd=tmp_path)
    assert (replay.exit_status, replay.stdout, replay.effects) == (0, recorded.stdout, [])


def test_a_changed_prompt_exits_1_with_one_message_and_no_traceback(recorded):
    recording, env = recorded("agents_basic"), {"PROMPT": "Rain in Oslo?"}
    result = with_models("replay", recording.path, env=env, cwd=recording.store.parent)
    assert (result.exit_status, result.counts["model_calls"]) == (1, 0)
    assert result.stderr.startswith(
        "ReplayMismatchError: model call gpt-4o-mini in Weather › turn 1 differs"
    )
    assert "+ Rain in Oslo?" in result.stderr
    assert "Traceback" not in result.stderr
    assert unspool.load().error.type == "ReplayMismatchError"


@pytest.mark.parametrize(("case", "slow"), [("agents_parallel", "Lima"), ("agents_twins", "Paris")])
def test_parallel_calls_replay_in_another_order(recorded, case, slow, tmp_path):
    result = with_models("replay", recorded(case).path, env={"SLOW_CITY": slow}, cwd=tmp_path)
    assert (result.exit_status, result.stdout) == (0, recorded(case).result.stdout)


SERVER = """
    import asyncio, dataclasses
    from agents import Agent, RunContextWrapper, Runner, function_tool
    import unspool

    @dataclasses.dataclass
    class User:
        city: str

    @function_tool
    def weather(wrapper: RunContextWrapper[User]) -> str:
        open("effects", "a").write("weather")
        return f"{wrapper.context.city} is sunny"

    desk = Agent("Desk", instructions=lambda w, _: w.context.city, model="gpt-4o-mini")
    desk.tools.append(weather)

    @unspool.traced(kind="step")
    async def handle(question, city):
        return (await Runner.run(desk, question, context=User(city))).final_output

    async def serve():
        for city in ("Lima", "Oslo"):
            await handle("How is it?", city)

    if __name__ == "__main__":
        asyncio.run(serve())
"""


@pytest.mark.parametrize("name", ["desk", "handle"])
def test_a_call_recorded_in_a_server_replays_against_an_agent_or_a_function(
    tmp_path, name, witness
):
    with_models("run", "--each", write_program(tmp_path, SERVER, "service.py"), cwd=tmp_path)
    witness.unlink()
    assert "--agent MODULE:NAME" in cli("replay").stderr
    result = cli("replay", "--agent", f"service:{name}", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "Answer: Oslo is sunny\n"), result.stderr
    assert not witness.exists()


def test_a_module_that_starts_at_import_has_its_recorded_arguments(tmp_path):
    source = """
        import sys, unspool

        @unspool.tool
        def look(city):
            return f"{city} is sunny"

        @unspool.traced(kind="agent")
        def desk(city):
            return look(city)

        print(desk(sys.argv[1]))
    """
    cli("run", write_program(tmp_path, source, "desk.py"), "Lima", cwd=tmp_path)
    result = cli("replay", "--agent", "desk:desk", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "Lima is sunny\n"), result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--from", "99"], "no span matches `99`"),
        (["--set", "1"], "has no value"),
        (["--set", "1=@missing"], "missing"),
        (["--agent", "program:nothing"], "has no `nothing`"),
    ],
)
def test_a_mistake_exits_2_with_a_clear_line(tools, tmp_path, words, message):
    result = cli("replay", *words, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[0]
