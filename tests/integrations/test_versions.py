"""The supported range of each framework."""

from importlib import metadata

from support import ROOT, cli, write_program

from unspool.integrations.activate import DISTRIBUTIONS
from unspool.integrations.versions import SUPPORTED, unsupported


def test_the_releases_under_test_are_supported():
    assert SUPPORTED.keys() == set(DISTRIBUTIONS.values())
    assert unsupported({name: metadata.version(name) for name in SUPPORTED}) == []


def test_releases_compare_as_numbers():
    assert unsupported({"langgraph": "1.10.0", "mcp": "2.0.0rc1", "numpy": "0.1"}) == []
    assert unsupported({"openai-agents": "0.9.3", "langgraph": "2.0.0a1"}) == [
        "openai-agents 0.9.3 is not supported (unspool needs openai-agents>=0.17,<1)",
        "langgraph 2.0.0a1 is not supported (unspool needs langgraph>=1.2,<2)",
    ]


def test_the_docs_state_the_same_ranges():
    page = (ROOT / "docs" / "frameworks.md").read_text()
    for name, (oldest, limit) in SUPPORTED.items():
        assert f"| `{name}` | `>={oldest},<{limit}` |" in page


def test_another_release_is_recorded_with_one_warning_and_not_replayed(tmp_path):
    (info := tmp_path / "pydantic_ai_slim-0.4.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pydantic-ai-slim\nVersion: 0.4.0\n")
    (tmp_path / "pydantic_ai.py").write_text("")
    program = write_program(tmp_path, "import pydantic_ai; print('ran')")
    recorded = cli("run", program, cwd=tmp_path)
    assert (recorded.returncode, recorded.stdout) == (0, "ran\n")
    assert recorded.stderr.count("warning:") == 1
    assert "pydantic-ai-slim 0.4.0 is not supported" in recorded.stderr
    replayed = cli("replay", "last", cwd=tmp_path)
    assert (replayed.returncode, replayed.stdout) == (2, "")
    assert "pydantic-ai-slim 0.4.0 is not supported" in replayed.stderr
