"""A replay guesses nothing about the program's environment."""

import sys

import pytest
from support import cli

pytestmark = pytest.mark.slow

KEYS = "print([os.environ.get(f'{name}_API_KEY') for name in ('OPENAI', 'ANTHROPIC')], ask('Hi'))"


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def test_a_placeholder_stands_only_for_a_key_that_the_recording_had(program):
    program.record(KEYS, OPENAI_API_KEY="dummy")
    assert program.replay().stdout == "['unspool-placeholder-key', None] Fine.\n"


def test_a_placeholder_never_hides_the_key_in_a_file_that_the_program_loads(program):
    (program.folder / "config").mkdir()
    (program.folder / "config/.env").write_text("OPENAI_API_KEY=mine\n")
    program.record(f"import dotenv; dotenv.load_dotenv('config/.env')\n{KEYS}")
    assert program.replay("--model", "gpt-4.1").stdout == "['mine', None] Fine.\n"


def test_a_live_call_goes_where_todays_program_sends_it(program):
    source = "URL = os.environ.get('OPENAI_BASE_URL', URL + '/own'); ask('Hi')"
    program.record(source, OPENAI_BASE_URL=f"{program.server.url}/reseller")
    assert program.receipt()["faithful"]
    said = program.replay("--model", "gpt-4.1").stderr
    assert [path for _, path, _ in program.server.sent] == ["/own/v1/chat/completions"]
    assert "the recording had OPENAI_BASE_URL, which is not set" in said


def test_a_program_that_replaces_pythonpath_is_still_served(program, witness):
    program.write(
        "unspool.init(); unspool.tool(lambda: open('effects', 'a').write('x'))(); ask('A')"
    )
    program.unspool("run", "--", "sh", "-c", f"PYTHONPATH=src {sys.executable} app.py")
    program.server.sent.clear()
    assert "1 model call and 1 tool call" in program.unspool("replay").stderr
    assert (witness.read_text(), program.server.sent) == ("x", [])


def test_a_replay_in_another_checkout_runs_the_code_there(tmp_path):
    for name in ("main", "branch"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "app.py").write_text(f"import unspool; unspool.tool(len)({name!r})")
    cli("run", "app.py", cwd=tmp_path / "main", check=True)
    done = cli("replay", cwd=tmp_path / "branch")
    assert done.returncode == 1 and f"runs the code in {tmp_path / 'branch'}" in done.stderr
