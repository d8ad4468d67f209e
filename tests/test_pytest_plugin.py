"""The pytest plugin, in a pytest of its own."""

import os
import subprocess
import sys

import check
import pytest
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
    env["UNSPOOL_ALLOW_WRITES"] = str(folder / "effects")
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
            assert {m.split(".")[1] for m in sys.modules if "unspool." in m} == {"pytest_plugin"}
    """
    write_program(tmp_path, source, "test_plain.py")
    output = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in output.stdout


FIXTURES = """
    import os, subprocess, unittest, pytest, unspool

    @unspool.tool
    def act(what):
        open("effects", "a").write(what + " ")

    @pytest.fixture
    def cleaned():
        yield
        open("cleaned", "a").write("x")

    @pytest.fixture
    def thing(cleaned):
        act("set-up")
        yield
        if last := os.environ.get("LAST", "teardown"):
            act(last)

    @pytest.mark.unspool
    def test_it(thing):
        subprocess.Popen(["true"]).wait()
        os.environ.get("SKIP") or act("body")
"""


def pytest_says(folder, *flags, **variables):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *flags]
    env = os.environ | variables
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_a_fixtures_teardown_is_inside_the_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_ALLOW_WRITES", f"{tmp_path}/effects,{tmp_path}/cleaned")
    write_program(tmp_path, FIXTURES, "test_it.py")
    assert "1 passed" in pytest_says(tmp_path, "--unspool-record")
    said = pytest_says(tmp_path)
    assert "1 passed in" in said and "test_it started true" in said
    said = pytest_says(tmp_path, LAST="other")
    assert "1 passed, 1 error" in said and "tool act differs" in said
    assert "never made it" in pytest_says(tmp_path, LAST="")
    assert "1 failed in" in pytest_says(tmp_path, SKIP="1")
    assert (tmp_path / "effects").read_text() == "set-up body teardown "
    assert (tmp_path / "cleaned").read_text() == "xxxxx"


FAILURES = """
    import pytest, unittest

    pytestmark = pytest.mark.unspool

    class TestShop(unittest.TestCase):
        def test_good(self): pass
        def test_bad(self): self.fail("no")
        def test_skipped(self): self.skipTest("later")
        def test_bad_cleanup(self): self.addCleanup(self.fail)
        def test_bad_subtest(self):
            for n in (0, 1):
                with self.subTest(n): self.assertTrue(n)

    def test_bad_subtest(subtests):
        with subtests.test(): assert False

    def test_bad_teardown(request): request.addfinalizer(lambda: 1 / 0)
"""


def test_only_a_test_that_passed_in_every_part_keeps_its_recording(tmp_path):
    write_program(tmp_path, FAILURES, "test_it.py")
    pytest_says(tmp_path, "--unspool-record")
    kept = [path.name for path in (tmp_path / "recordings" / "test_it").iterdir()]
    assert kept == ["TestShop.test_good.jsonl"]


UNREPLAYABLE = """
    import sys, openai, pytest, unspool

    sys.modules["psycopg2"] = sys  # A driver that Python's guard cannot stop.

    def refund():
        openai.OpenAI().responses.create(model="gpt-4o-mini", input="Hello")
        with unspool.span("refund", "tool"):
            pass

    @pytest.mark.unspool
    def test_unmarked_tool(): refund()

    @pytest.mark.unspool(live_tools=True)
    def test_live_tool(): refund()
"""


@pytest.mark.parametrize("flags", [(), pytest.param(("-n", "1"), marks=pytest.mark.slow)])
def test_a_recording_that_will_be_refused_says_so_as_it_is_made(tmp_path, flags):
    write_program(tmp_path, UNREPLAYABLE, "test_it.py")
    said, _ = run_pytest(tmp_path, "--unspool-record", *flags)
    assert "2 passed" in said and said.count("was recorded, but") == 1
    assert "test_unmarked_tool was recorded, but" in said and "@unspool.tool" in said


SHARED = """
    import os, pytest, unspool

    @pytest.fixture(scope="module")
    def refund():
        return unspool.tool(lambda: open("effects", "a").write("x"), name="refund")()

    @pytest.mark.unspool
    def test_recorded(refund):
        assert refund == 1

    @pytest.mark.skipif(not os.getenv("OPENAI_API_KEY"), reason="it calls a real model")
    def test_live():
        assert os.environ["OPENAI_API_KEY"] == "dummy-openai-key"
"""


@pytest.mark.slow
def test_a_shared_fixture_is_replayed_and_a_live_test_stays_skipped(tmp_path, witness):
    write_program(tmp_path, SHARED, "test_it.py")
    assert "2 passed" in run_pytest(tmp_path, "--unspool-record")[0]
    assert "1 passed, 1 skipped" in run_pytest(tmp_path, OPENAI_API_KEY="")[0]
    (tmp_path / "recordings/test_it/fixture.refund.jsonl").unlink()
    assert "the fixture refund calls a model or a tool" in run_pytest(tmp_path)[0]
    assert witness.read_text() == "x"


@pytest.mark.slow
def test_pytests_temporary_folders_are_real_and_a_command_there_runs_again(tmp_path):
    source = """
        import pytest, subprocess

        @pytest.fixture(scope="session")
        def shared(tmp_path_factory):
            with open(tmp_path_factory.mktemp("shared") / "log", "w+") as file:
                yield file

        @pytest.mark.unspool
        def test_it(tmp_path, shared):
            with open(shared.name, "a") as log:
                log.write("x")
            assert shared.read() == "x"
            subprocess.run(["touch", "made"], cwd=tmp_path, capture_output=True)
            assert (tmp_path / "made").exists()
    """
    write_program(tmp_path, source, "test_it.py")
    assert "1 passed" in pytest_says(tmp_path, "--unspool-record")
    assert "1 passed" in pytest_says(tmp_path)
