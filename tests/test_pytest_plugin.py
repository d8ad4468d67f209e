"""The pytest plugin, in a pytest of its own."""

import subprocess
import sys

import check
from support import write_program

SUITE = """
    import os, openai, pytest, unspool

    client = openai.OpenAI()

    @unspool.tool
    def weather(city):
        open("effects", "a").write(city)
        return f"{city} is sunny"

    @pytest.fixture
    def greeting():
        return client.responses.create(model="gpt-4o-mini", input="Hello").output_text

    @pytest.mark.unspool
    @pytest.mark.parametrize("city", ["Lima", "LIMA", "a/b"])
    def test_sync(city, greeting, unspool_run):
        prompt = os.environ.get("PROMPT", "Report:") + weather(city)
        assert city in client.responses.create(model="gpt-4o-mini", input=prompt).output_text
        assert [span.name for span in unspool_run.spans if span.kind == "tool"] == ["weather"]

    @pytest.mark.unspool
    @pytest.mark.asyncio
    async def test_async():
        await openai.AsyncOpenAI().responses.create(model="gpt-4o-mini", input="Hi")
"""


def run_pytest(folder, *words, **env):
    with check.launch([sys.executable, "-m", "pytest", "-q", *words], env, folder) as running:
        result = running.result(180)
    return result.stdout, result.counts["model_calls"]


def test_a_suite_fails_without_recordings_then_records_replays_and_notices_a_change(tmp_path):
    write_program(tmp_path, SUITE, "test_agent.py")
    output, calls = run_pytest(tmp_path)
    assert ("4 failed" in output, "--unspool-record" in output, calls) == (True, True, 0), output

    output, calls = run_pytest(tmp_path, "--unspool-record")
    assert ("4 passed" in output, calls) == (True, 7), output
    assert len(list(tmp_path.glob("recordings/test_agent/*.jsonl"))) == 4

    (tmp_path / "effects").unlink()
    output, calls = run_pytest(tmp_path, "-n", "2", OPENAI_API_KEY="")
    assert ("4 passed" in output, calls) == (True, 0), output

    output, calls = run_pytest(tmp_path, PROMPT="Changed:")
    assert ("3 failed, 1 passed" in output, calls) == (True, 0), output
    assert "the user message changed" in output
    assert not (tmp_path / "effects").exists()


def test_a_key_from_a_dotenv_file_still_reaches_the_unmarked_tests(tmp_path):
    source = """
        import os, dotenv, pytest

        dotenv.load_dotenv()

        @pytest.mark.unspool
        def test_marked():
            pass

        def test_unmarked():
            assert os.environ["AZURE_OPENAI_API_KEY"] == "from-the-file"
    """
    write_program(tmp_path, source, "test_keys.py")
    (tmp_path / ".env").write_text("export AZURE_OPENAI_API_KEY = from-the-file\r\n")
    assert "2 passed" in run_pytest(tmp_path, "--unspool-record")[0]
    assert "2 passed" in run_pytest(tmp_path)[0]


def test_a_suite_that_does_not_use_it_loads_nothing_more(tmp_path):
    source = """
        import sys

        def test_light():
            assert {m for m in sys.modules if "unspool." in m} == {"unspool.pytest_plugin"}
    """
    write_program(tmp_path, source, "test_plain.py")
    output = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in output.stdout
