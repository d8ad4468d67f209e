"""Whatever names a run to one command or function names it to all."""

import json

import pytest
from run_files import refund_run
from support import cli, outline

import unspool


@pytest.fixture
def trace(store, tmp_path):
    """Another tool's file, and the run that it holds."""
    run = unspool.load(refund_run(store).id)
    unspool.export(run, file=tmp_path / "otlp.json")
    run.path.unlink()
    return tmp_path / "otlp.json", run


def test_every_function_takes_another_tools_file(trace):
    path, run = trace
    assert outline(unspool.load(path)) == outline(run)
    assert unspool.stats(path, by="tool").rows == unspool.stats(run, by="tool").rows
    assert len(unspool.search("refund", run=path)) == len(unspool.search("refund", run=run)) > 0
    assert unspool.explain(path).verdict == unspool.explain(run).verdict
    assert unspool.runs() == []
    with pytest.raises(unspool.UnspoolError, match="imported from another tool"):
        unspool.replay(path).__enter__()


@pytest.mark.parametrize(
    "words", [["stats"], ["explain"], ["scores"], ["search", "refund", "--run"]], ids=" ".join
)
def test_every_command_takes_another_tools_file(trace, words):
    done = cli(*words, trace[0], "--json")
    assert done.stderr == "" and json.loads(done.stdout) is not None
